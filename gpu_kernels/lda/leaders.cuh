// Picks the largest of a warp's counters, and writes them as a row of shares.
// Twin: cpu_votes.py, which gives exactly the same rows.
#include "warp.cuh"

constexpr int LEADING = 16;    // as in values/mixtures.py
constexpr u32 WHOLE = 1 << 15;

// Rows of LEADING places each, of which `lengths` are used. `pack_rows` makes them a CSR.
#define PADDED_ROWS u16 *out_columns, u16 *out_shares, i64 *out_lengths

// A gap after every 32 counters puts those of one lane in different banks too.
__device__ inline int counter_of(int column) { return column + column / 32; }

// Sorts by count, then by falling column. It is 0 only if the count is.
__device__ inline u64 entry_of(u32 count, int column) { return count ? u64(count) << 16 | (0xffff - column) : 0; }
__device__ inline int column_of(u64 entry) { return 0xffff - int(entry & 0xffff); }

__device__ inline u64 warp_max(u64 value) {
  for (int step = 16; step; step /= 2) value = max(value, __shfl_xor_sync(ALL_LANES, value, step));
  return value;
}

// Gives lane r the entry of rank r, or 0, and leaves every counter at 0.
// Each lane knows the best of its own columns. When that is taken, all lanes look for its next.
__device__ inline u64 take_leaders(u32* counters, int width) {
  __syncwarp();
  u64 best = 0, taken = 0;
  for (int c = lane(); c < width; c += 32) best = max(best, entry_of(counters[counter_of(c)], c));
  for (int rank = 0; rank < LEADING; ++rank) {
    const u64 leader = warp_max(best);
    if (!leader) break;
    if (lane() == rank) taken = leader;
    const int owner = column_of(leader) % 32;
    u64 next = 0;
    for (int c = owner + 32 * lane(); c < width; c += 32 * 32) {
      const u64 entry = entry_of(counters[counter_of(c)], c);
      if (entry < leader) next = max(next, entry);
    }
    next = warp_max(next);
    if (lane() == owner) best = next;
  }
  __syncwarp();
  for (int c = lane(); c < width; c += 32) counters[counter_of(c)] = 0;
  __syncwarp();
  return taken;
}

// Writes the entries that lanes hold by rank, with their counts as they are.
__device__ inline void write_row(u64 entry, i64 row, PADDED_ROWS) {
  if (entry) out_columns[LEADING * row + lane()] = column_of(entry), out_shares[LEADING * row + lane()] = entry >> 16;
  const int length = __popc(__ballot_sync(ALL_LANES, entry != 0));
  if (lane() == 0) out_lengths[row] = length;
}

// Turns ranked counts into shares of WHOLE. Those under `least` go, but never the first.
__device__ inline u64 as_shares(u64 entry, u32 least) {
  u64 count = entry >> 16;
  const u64 before = warp_sum(count);
  if (lane() && count * WHOLE < before * least) count = 0;
  u32 share = count * WHOLE / max(warp_sum(count), 1ull);
  const u32 left = WHOLE - warp_sum(share);
  if (lane() == 0 && count) share += left;
  return entry_of(share, column_of(entry));
}
