// Keeps the word-topic table: applies a phase's changes, and moves rows to and from sparse form.
// Needs: rows of `width` cells, a multiple of 4; those past the last topic stay 0.
#include "lda/cells.cuh"

// Moves row r of `changes` into word 2r + phase. A thread takes 4 topics of every `slices`-th row.
extern "C" __global__ void apply(int4* __restrict__ changes, int rows, int quads, int slices, int phase,
                                 int4* __restrict__ counts, u64* totals) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x, quad = thread % quads;
  if (thread / quads >= slices) return;
  i64 sums[4] = {};
  for (i64 row = thread / quads; row < rows; row += slices) {
    const int4 change = changes[row * quads + quad];
    if (!filled(change)) continue;
    changes[row * quads + quad] = make_int4(0, 0, 0, 0);
    int4& cell = counts[(2 * row + phase) * quads + quad];
    cell = make_int4(cell.x + change.x, cell.y + change.y, cell.z + change.z, cell.w + change.w);
    sums[0] += change.x, sums[1] += change.y, sums[2] += change.z, sums[3] += change.w;
  }
#pragma unroll
  for (int i = 0; i < 4; ++i)
    if (sums[i]) atomicAdd(&totals[4 * quad + i], static_cast<u64>(sums[i]));
}

// Rewrites the two rows of `factors` (see word.cuh) that follow from the topics' totals.
extern "C" __global__ void invert(const i64* totals, int topics, int width, double smoothing, float* factors) {
  const int k = blockIdx.x * blockDim.x + threadIdx.x;
  if (k >= topics) return;
  factors[width + k] = 1 / (totals[k] + smoothing);
  factors[2 * width + k] = 1 / (max(totals[k] - 1, 0LL) + smoothing);
}

// The next three take a warp per row.
extern "C" __global__ void count_cells(const int* table, int rows, int width, i64* cells) {
  const i64 row = thread_index() / 32;
  if (row >= rows) return;
  int found = 0;
#pragma unroll 4
  for (int k = 4 * lane(); k < width; k += 128)
    found += filled(*reinterpret_cast<const int4*>(table + row * width + k));
  found = warp_sum(found);
  if (lane() == 0) cells[row] = found;
}

extern "C" __global__ void pack(const int* table, int rows, int width, const i64* __restrict__ offsets,
                                u16* __restrict__ columns, int* __restrict__ values) {
  const i64 row = thread_index() / 32;
  if (row >= rows) return;
  const int4* quads = reinterpret_cast<const int4*>(table + row * width);
  const i64 end = offsets[row + 1];
  i64 written = offsets[row];
  for (int q = lane(); written < end; q += 32) {
    const int4 four = q < width / 4 ? quads[q] : make_int4(0, 0, 0, 0);
    const int cells = filled(four), through = warp_running_sum(cells), found[4] = {four.x, four.y, four.z, four.w};
    i64 at = written + through - cells;
#pragma unroll
    for (int i = 0; i < 4; ++i)
      if (found[i]) columns[at] = 4 * q + i, values[at++] = found[i];
    written += __shfl_sync(ALL_LANES, through, 31);
  }
}

// No two threads meet in a cell, but an atomic add does not wait for the cell to be read.
extern "C" __global__ void add_packed(int* table, int rows, int width, const i64* __restrict__ offsets,
                                      const u16* __restrict__ columns, const int* __restrict__ values, int times) {
  const i64 row = thread_index() / 32;
  if (row >= rows) return;
#pragma unroll 4
  for (i64 i = offsets[row] + lane(); i < offsets[row + 1]; i += 32)
    atomicAdd(&table[row * width + columns[i]], times * values[i]);
}

// The rest take a thread per topic and class of words; a word's class is its id modulo `classes`.
extern "C" __global__ void sum_columns(const int* table, int rows, int width, int classes, u64* totals) {
  const int k = thread_index() % width, first = thread_index() / width;
  if (first >= classes) return;
  i64 sum = 0;
  for (i64 row = first; row < rows; row += classes) sum += table[row * width + k];
  atomicAdd(&totals[k], u64(sum));
}

// A cell's score is its count times its word's scale.
extern "C" __global__ void best_scores(const int* table, int rows, int width, int classes, const float* scales,
                                       float* scores) {
  const int k = thread_index() % width, first = thread_index() / width;
  if (first >= classes) return;
  float best = 0;
  for (i64 row = first; row < rows; row += classes) best = max(best, table[row * width + k] * scales[row]);
  scores[thread_index()] = best;
}

extern "C" __global__ void clear_below(int* table, int rows, int width, int classes, const float* scales,
                                       const float* floors) {
  const int k = thread_index() % width, first = thread_index() / width;
  if (first >= classes) return;
  for (i64 row = first; row < rows; row += classes) {
    const int count = table[row * width + k];
    if (count && count * scales[row] < floors[k]) table[row * width + k] = 0;
  }
}
