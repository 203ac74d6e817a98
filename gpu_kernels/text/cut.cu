// Cuts a batch of texts into pieces, and numbers the distinct pieces in order of appearance.
// Needs:   a batch under 2^31 bytes, and a table that all its pieces could not fill.
// Mapping: a thread per byte finds where pieces start, by ballot. A thread per piece then looks it
//          up in an open-addressed table that lasts from batch to batch. An entry is 31 bits of
//          hash and the piece's number; a match is confirmed byte by byte. A piece that is new in
//          this batch has no number yet: its entry is marked FRESH, and holds the earliest token
//          that spells it. A running sum over those tokens gives numbers that no race can change.
// Twin:    cpu_cutting.py, which gives exactly the same numbers.
#include "warp.cuh"

using u8 = unsigned char;

constexpr u8 EDGE = 0xff;
constexpr u64 FRESH = 1ull << 63, TAG = 0x7fffffffull << 32, GOLDEN = 0x9e3779b97f4a7c15ull;

// How many of the sorted values are below `limit`.
__device__ inline int count_below(const int* values, int size, i64 limit) {
  int low = 0;
  for (int high = size; low < high;) {
    const int middle = low + (high - low) / 2;
    if (values[middle] < limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

// Copies the texts with an EDGE at each of the positions `edges`, which lie around every text.
extern "C" __global__ void separate(const u8* data, const int* edges, int n_edges, i64 size,
                                    u8* text, u8* clean) {
  const i64 i = thread_index();
  if (i >= size) return;
  const int before = count_below(edges, n_edges, i);
  text[i] = clean[i] = edges[before] == i ? EDGE : data[i - before];
}

// counts[1 + w]: the pieces that start in the w-th 32 bytes.
extern "C" __global__ void fold_and_count(const u8* clean, i64 size, const u8* fold, u8* folded,
                                          i64* counts) {
  const i64 i = thread_index();
  const u8 byte = i < size ? folded[i] = fold[clean[i]] : 0;
  const u32 starting = __ballot_sync(ALL_LANES, byte && !fold[clean[i - 1]]);
  if (i < size && !lane()) counts[1 + i / 32] = __popc(starting);
}

// firsts[t]: where token t starts. `counts` is a running sum by now.
extern "C" __global__ void list_tokens(const u8* folded, i64 size, const i64* counts, int* firsts) {
  const i64 i = thread_index();
  const bool starts = i < size && folded[i] && !folded[i - 1];
  const u32 starting = __ballot_sync(ALL_LANES, starts);
  if (starts) firsts[counts[i / 32] + __popc(starting & lanes_below())] = i;
}

extern "C" __global__ void find_ends(const int* edges, int texts, const int* firsts, int tokens,
                                     i64 earlier, i64* ends) {
  const i64 t = thread_index();
  if (t < texts) ends[t] = earlier + count_below(firsts, tokens, edges[t + 1]);
}

__device__ inline bool same(const u8* a, const u8* b, int length) {
  for (int i = 0; i < length; ++i)
    if (a[i] != b[i]) return false;
  return true;
}

// slots[t]: where token t's piece is in the table, which has 2^bits entries.
extern "C" __global__ void find_slots(const u8* folded, const int* firsts, int tokens,
                                      const u8* spelt, const int* starts, u64* table, int bits,
                                      int* slots) {
  const i64 t = thread_index();
  if (t >= tokens) return;
  const u8* piece = folded + firsts[t];
  int length = 0;
  u64 hash = 0;
  for (; piece[length]; ++length) {
    hash = (hash + piece[length]) * GOLDEN;
    hash ^= hash >> 29;
  }
  const u64 tag = (hash | 1) << 32 & TAG, mine = FRESH | tag | t;
  u32 slot = hash * GOLDEN >> (64 - bits);
  for (;; slot = (slot + 1) & ((1u << bits) - 1)) {
    u64 entry = table[slot];
    if (!entry && !(entry = atomicCAS(table + slot, 0ull, mine))) break;
    if ((entry & TAG) != tag) continue;
    const u32 other = entry;
    if (entry & FRESH) {
      if (!same(piece, folded + firsts[other], length + 1)) continue;
      if (mine < entry) atomicMin(table + slot, mine);
      break;
    }
    if (starts[other + 1] - starts[other] == length && same(piece, spelt + starts[other], length))
      break;
  }
  slots[t] = slot;
}

// sizes[1 + t]: 2^32 plus its length if token t is the first of a new piece, so that one running
// sum counts both the new pieces and their bytes.
extern "C" __global__ void measure_fresh(const u8* folded, const int* firsts, int tokens,
                                         const u64* table, const int* slots, i64* sizes) {
  const i64 t = thread_index();
  if (t >= tokens) return;
  const u64 entry = table[slots[t]];
  if (!(entry & FRESH) || (u32)entry != t) return;
  int length = 0;
  while (folded[firsts[t] + length]) ++length;
  sizes[1 + t] = 1ll << 32 | length;
}

// Numbers the new pieces after the `known` ones, and appends their bytes to the `used` ones.
extern "C" __global__ void keep_fresh(const u8* folded, const int* firsts, int tokens,
                                      const int* slots, const i64* sizes, int known, int used,
                                      u64* table, u8* spelt, int* starts) {
  const i64 t = thread_index();
  if (t >= tokens || sizes[t + 1] == sizes[t]) return;
  const int number = known + (sizes[t] >> 32), start = used + (u32)sizes[t];
  const int length = (u32)(sizes[t + 1] - sizes[t]);
  for (int i = 0; i < length; ++i) spelt[start + i] = folded[firsts[t] + i];
  starts[number + 1] = start + length;
  table[slots[t]] = (table[slots[t]] & TAG) | number;
}

// Turns each token's slot into its piece's number.
extern "C" __global__ void read_numbers(const u64* table, int tokens, int* slots) {
  const i64 t = thread_index();
  if (t < tokens) slots[t] = (u32)table[slots[t]];
}
