// Blanks the markup in texts, and marks their entities so that each stays inside its piece.
// Needs:   an EDGE before and after each text, and four bytes to read before the first.
// Mapping: a thread per byte. The few that stand on a sign, one of < & @ / and a dot, read on from
//          there. All read `text` and write `clean`, so their order plays no part, and each stops
//          where a like sign takes over, so the work is linear.
// Twin:    cpu_markup.py, which gives exactly the same bytes.
#include "warp.cuh"

using u8 = unsigned char;

constexpr u8 AMPERSAND = 0xf8, HASH = 0xf9, SEMICOLON = 0xfa, BLANK = 0xfb, EDGE = 0xff;
constexpr int LONGEST_ENTITY = 32;

struct Span {
  const u8 *start, *stop;
};

__device__ inline bool is_small(u8 byte) { return 'a' <= byte && byte <= 'z'; }
__device__ inline bool is_letter(u8 byte) { return is_small(byte | 32); }
__device__ inline bool is_alnum(u8 byte) { return is_letter(byte) || ('0' <= byte && byte <= '9'); }
__device__ inline bool is_name(u8 byte) { return is_alnum(byte) || byte == '_'; }
__device__ inline bool is_host(u8 byte) { return is_alnum(byte) || byte == '.' || byte == '-'; }

// The bytes of a letter beyond ASCII, or 0: of the alphabets from accented Latin to Sinhala, of
// Vietnamese and of Korean. Scripts without spaces end an address or a name.
__device__ inline int wide_letter(const u8* at) {
  if (at[0] < 0xc3 || at[0] > 0xed || (at[1] & 0xc0) != 0x80) return 0;
  if (at[0] < 0xe0) return 2;
  const bool spaced = at[0] == 0xe0 ? at[1] < 0xb8 : at[0] == 0xe1 ? at[1] >= 0xb8 : at[0] >= 0xea;
  return spaced && (at[2] & 0xc0) == 0x80 ? 3 : 0;
}

// In any case.
__device__ inline bool spells(const u8* at, const char* word) {
  for (; *word; ++at, ++word)
    if ((is_letter(*at) ? *at | 32 : *at) != *word) return false;
  return true;
}

// Not "io" or "net", nor all pairs of letters: "socket.io/express" and "node.js/npm" are words.
__device__ inline bool is_country(const u8* at) {
  if (!is_letter(at[0]) || !is_letter(at[1])) return false;
  for (const char* code = "aubebrcachcncodeeseufrglitjplymenlrutvuk"; *code; code += 2)
    if ((at[0] | 32) == code[0] && (at[1] | 32) == code[1]) return true;
  return false;
}

// At the dot of "www.", or the first slash of "https://" or of a common domain's path.
__device__ inline bool is_address(const u8* at) {
  if (*at == '.') return spells(at - 3, "www") && !is_alnum(at[-4]) && is_alnum(at[1]);
  if (*at != '/') return false;
  if (at[-1] == ':') return at[1] == '/' && is_letter(at[-2]);
  if (at[-3] == '.') return is_alnum(at[-4]) && is_country(at - 2);
  return spells(at - 4, ".com") || spells(at - 4, ".org") || spells(at - 4, ".edu") ||
         spells(at - 4, ".gov");
}

// The dots of "see...bit.ly/x" are no part of its host.
__device__ inline bool in_host(const u8* at) {
  return is_host(*at) && !(*at == '.' && at[-1] == '.');
}

__device__ inline Span address(const u8* at) {
  const u8 *start = at - 3, *stop = at + 1;
  if (*at == '/')
    for (start = at - 1; at[-1] == ':' ? is_letter(start[-1]) : in_host(start - 1);) --start;
  while (true) {
    const bool plain = ' ' < *stop && *stop < 0x7f && *stop != '<' && *stop != '>' && *stop != '"';
    if (const int bytes = wide_letter(stop)) stop += bytes;
    else if (plain && !is_address(stop)) ++stop;
    else return {start, stop};
  }
}

// The domain needs a dot before a letter, which "10@2.50" lacks.
__device__ inline Span mail(const u8* at) {
  const u8 *start = at, *stop = at + 1;
  bool dotted = false;
  for (; is_host(*stop); ++stop) dotted |= *stop == '.' && is_letter(stop[1]);
  if (!dotted || !is_alnum(at[1])) return {at, at};
  while (is_host(start[-1]) || start[-1] == '_' || start[-1] == '+' || start[-1] == '%') --start;
  return {start, stop};
}

__device__ inline const u8* mention_end(const u8* at) {
  const u8* stop = at + 1;
  while (true) {
    const bool joins = stop > at + 1 && (*stop == '.' || *stop == '-') && is_small(stop[1]);
    if (const int bytes = wide_letter(stop)) stop += bytes;
    else if (is_name(*stop) || joins) ++stop;
    else return stop > at + 1 ? stop : at;
  }
}

// Text that was escaped twice, as in "&amp;lt;", has one entity there.
__device__ inline const u8* entity_end(const u8* at) {
  const u8* stop = at;
  for (const u8* name = at + 1;; name = stop) {
    const u8* end = name + (*name == '#');
    while (is_alnum(*end) && end - name < LONGEST_ENTITY) ++end;
    if (end - name < 2 || *end != ';') return stop;
    stop = end + 1;
    if (!spells(name, "amp;")) return stop;
  }
}

// Where the element closes, or `at` if another opens first.
__device__ inline const u8* closing(const u8* at, const char* name) {
  for (const u8* next = at; *next != EDGE; ++next) {
    if (*next != '<') continue;
    if (next[1] == '/' && spells(next + 2, name)) return next;
    if (spells(next + 1, name)) break;
  }
  return at;
}

// A tag is a name alone or with attributes that have values, so "a<b and c>d" is none.
// A script or a style takes its content along, and a CDATA section leaves it.
__device__ inline const u8* tag_end(const u8* at) {
  if (spells(at + 1, "![cdata[")) return at + 9;
  const u8* name = at + 1 + (at[1] == '/');
  const bool declares = at[1] == '!' || at[1] == '?';
  if (!declares && !is_letter(*name)) return at;
  const u8* after = name;
  while (is_alnum(*after) || *after == '-' || *after == ':') ++after;
  const u8* stop = after;
  bool bare = true, assigns = false;
  for (; *stop != '>'; ++stop) {
    if (*stop == '<' || *stop == EDGE) return at;
    bare &= *stop <= ' ' || *stop == '/';
    assigns |= *stop == '=' && is_letter(stop[-1]);
  }
  if (!(declares || bare || (assigns && *after <= ' '))) return at;
  if (after == at + 7 && spells(at + 1, "script")) return closing(stop + 1, "script");
  if (after == at + 6 && spells(at + 1, "style")) return closing(stop + 1, "style");
  return stop + 1;
}

extern "C" __global__ void mark_entities(const u8* text, i64 size, u8* clean) {
  const i64 i = thread_index();
  if (i >= size || text[i] != '&') return;
  for (const u8 *at = text + i, *stop = entity_end(at); at < stop; ++at)
    clean[at - text] = *at == '&' ? AMPERSAND : *at == '#' ? HASH : *at == ';' ? SEMICOLON : *at;
}

// Runs after `mark_entities`, so that an entity in an address goes with it.
extern "C" __global__ void blank_markup(const u8* text, i64 size, int markup, int mentions,
                                        u8* clean) {
  if (thread_index() >= size) return;
  const u8* at = text + thread_index();
  Span span{at, at};
  if (*at == '@') {
    if (!is_name(at[-1])) span.stop = mentions ? mention_end(at) : at;
    else if (markup) span = mail(at);
  } else if (markup) {
    if (*at == '<') span.stop = tag_end(at);
    else if (is_address(at)) span = address(at);
  }
  for (at = span.start; at < span.stop; ++at) clean[at - text] = BLANK;
}
