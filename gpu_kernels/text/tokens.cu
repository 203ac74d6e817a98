// Counts, replaces and drops a corpus's tokens. `TokenLoops` in __init__.py says what each does.
// Needs:   blocks made of whole warps.
// Mapping: a warp per document, whose lanes stride over its tokens.
// Twin:    cpu.py, which gives exactly the same arrays.
#include "warp.cuh"

constexpr u64 GOLDEN = 0x9e3779b97f4a7c15ull;

__device__ inline i64 document() { return thread_index() / 32; }

// Here a thread takes a word.
extern "C" __global__ void hash_words(const unsigned char* data, const i64* bounds, i64 size,
                                      u64* hashes) {
  const i64 word = thread_index();
  if (word >= size) return;
  u64 hash = 0;
  for (i64 at = bounds[word]; at < bounds[word + 1]; ++at) {
    hash = (hash + data[at]) * GOLDEN;
    hash ^= hash >> 29;
  }
  hashes[word] = hash;
}

extern "C" __global__ void add_up(const i64* offsets, const int* words, i64 documents,
                                  const u64* values, u64* sums) {
  const i64 d = document();
  if (d >= documents) return;
  u64 sum = 0;
  for (i64 at = offsets[d] + lane(); at < offsets[d + 1]; at += 32) sum += values[words[at]];
  sum = warp_sum(sum);
  if (!lane()) sums[d] = sum;
}

// `seen` starts as zeros, two for each of these documents' tokens: a hash set for each document.
extern "C" __global__ void tally(const i64* offsets, const int* words, i64 documents, int* seen,
                                 u64* tokens, u64* holders) {
  const i64 d = document();
  if (d >= documents) return;
  int* set = seen + 2 * (offsets[d] - offsets[0]);
  const u64 size = 2 * (offsets[d + 1] - offsets[d]);
  for (i64 at = offsets[d] + lane(); at < offsets[d + 1]; at += 32) {
    const int word = words[at];
    u64 slot = (word * GOLDEN >> 32) * size >> 32;
    int found;
    while ((found = atomicCAS(set + slot, 0, word + 1)) && found != word + 1)
      slot = slot + 1 < size ? slot + 1 : 0;
    atomicAdd(tokens + word, 1ull);
    if (!found) atomicAdd(holders + word, 1ull);
  }
}

extern "C" __global__ void substitute(const i64* offsets, const int* words, i64 documents,
                                      const i64* starts, const int* replacements,
                                      const i64* new_offsets, int* new_words) {
  const i64 d = document();
  if (d >= documents) return;
  i64 written = new_offsets[d];
  for (i64 first = offsets[d]; first < offsets[d + 1]; first += 32) {
    const bool inside = first + lane() < offsets[d + 1];
    const int word = inside ? words[first + lane()] : 0;
    const int count = inside ? starts[word + 1] - starts[word] : 0;
    const int through = warp_running_sum(count);
    for (int i = 0; i < count; ++i)
      new_words[written + through - count + i] = replacements[starts[word] + i];
    written += __shfl_sync(ALL_LANES, through, 31);
  }
}

// New document d starts at `sources[d]` among the old words.
extern "C" __global__ void gather(const i64* new_offsets, const int* words, i64 documents,
                                  const i64* sources, int* new_words) {
  const i64 d = document();
  if (d >= documents) return;
  for (i64 at = lane(); at < new_offsets[d + 1] - new_offsets[d]; at += 32)
    new_words[new_offsets[d] + at] = words[sources[d] + at];
}

// Lane l keeps the votes for language l.
extern "C" __global__ void blank_own_language(const i64* offsets, const int* words, i64 documents,
                                              const int* votes, const int* doubtful, int languages,
                                              int blank, int* new_words) {
  const i64 d = document();
  if (d >= documents) return;
  i64 total = 0;
  for (i64 first = offsets[d]; first < offsets[d + 1]; first += 32) {
    const int bits = first + lane() < offsets[d + 1] ? votes[words[first + lane()]] : 0;
    for (int language = 0; language < languages; ++language) {
      const u32 voters = __ballot_sync(ALL_LANES, bits >> language & 1);
      if (lane() == language) total += __popc(voters);
    }
  }
  i64 best = total << 5 | (31 - lane());
  for (int step = 16; step; step /= 2) {
    const i64 other = __shfl_xor_sync(ALL_LANES, best, step);
    if (other > best) best = other;
  }
  const int winner = 31 - (best & 31);
  for (i64 at = offsets[d] + lane(); at < offsets[d + 1]; at += 32)
    new_words[at] = doubtful[words[at]] >> winner & 1 ? blank : words[at];
}
