// Elections: each row's items vote for columns, and the row keeps the LEADING with most votes.
// Words so choose a document's topics and its nearest documents, and links their ends' topics.
// Mapping: a warp per row, with a counter per column. All sums are integers, so no order matters.
// Twin:    cpu_votes.py, which gives exactly the same rows.
#include "lda/leaders.cuh"

// Item i casts row `items[i]` of the ballots, times `strengths[i] / WHOLE` if given; -1 casts none.
// `spilled` has `room` zeros for each warp, or is null if these fit in shared memory.
extern "C" __global__ void elect(const i64* offsets, i64 rows, const int* items, const u16* strengths,
                                 const i64* ballots, const u16* columns, const u16* votes, int width, int room,
                                 u32 least, u32* spilled, PADDED_ROWS) {
  extern __shared__ u32 in_shared[];
  const i64 warp = thread_index() / 32;
  u32* counters = spilled ? spilled + warp * room : in_shared + threadIdx.x / 32 * room;
  for (int c = lane(); c < room; c += 32) counters[c] = 0;
  __syncwarp();
  for (i64 row = warp; row < rows; row += thread_count() / 32) {
    const i64 first = offsets[row], end = offsets[row + 1];
    int shift = 15;
    while ((end - first) >> (shift + 1)) ++shift;  // no counter may overflow
    for (i64 tile = first; tile < end; tile += 32) {
      const i64 i = tile + lane();
      const int item = i < end ? items[i] : -1;
      const i64 my_start = item < 0 ? 0 : ballots[item];
      const int my_length = item < 0 ? 0 : int(ballots[item + 1] - my_start);
      const u32 my_strength = strengths && i < end ? strengths[i] : WHOLE;
      const int voters = min(end - tile, i64(32));
      for (int pair = 0; pair < voters; pair += 2) {  // half a warp per item
        const int voter = pair + lane() / 16;
        const i64 start = __shfl_sync(ALL_LANES, my_start, voter);
        const int length = __shfl_sync(ALL_LANES, my_length, voter);
        const u32 strength = __shfl_sync(ALL_LANES, my_strength, voter);
        for (int j = lane() % 16; j < length; j += 16)
          atomicAdd(&counters[counter_of(columns[start + j])], u32(u64(votes[start + j] * strength) >> shift));
      }
    }
    write_row(as_shares(take_leaders(counters, width), least), row, out_columns, out_shares, out_lengths);
  }
}

// A thread per place of the padded rows.
extern "C" __global__ void pack_rows(const u16* padded_columns, const u16* padded_shares, const i64* offsets,
                                     i64 rows, u16* columns, u16* shares) {
  const i64 place = thread_index(), row = place / LEADING;
  if (row >= rows) return;
  const i64 to = offsets[row] + place % LEADING;
  if (to < offsets[row + 1]) columns[to] = padded_columns[place], shares[to] = padded_shares[place];
}

// Lists each row under its items, and with `both` the items under their row too, in any order.
// Without `listed` it only counts them. Eight threads per row.
extern "C" __global__ void turn_rows(const i64* offsets, i64 rows, const int* items, int both, u64* cursors,
                                     int* listed) {
  const i64 row = thread_index() / 8;
  if (row >= rows) return;
  for (i64 i = offsets[row] + threadIdx.x % 8; i < offsets[row + 1]; i += 8) {
    const int item = items[i];
    if (item < 0) continue;
    const u64 there = atomicAdd(&cursors[item], 1ull);
    if (listed) listed[there] = row;
    if (!both) continue;
    const u64 here = atomicAdd(&cursors[row], 1ull);
    if (listed) listed[here] = item;
  }
}
