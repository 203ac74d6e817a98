// Linear algebra on points, the rows of a float matrix, for the clusters that training starts from.
// Mapping: a thread per cell of the result unless a kernel says otherwise, so sums have one order.
// Twin:    cpu_points.py.
#include "warp.cuh"

// A sparse matrix times the points.
extern "C" __global__ void combine(const i64* offsets, i64 rows, const int* __restrict__ items,
                                   const float* __restrict__ values, const float* __restrict__ points, int width,
                                   float* out) {
  const i64 row = thread_index() / width, c = thread_index() % width;
  if (row >= rows) return;
  const i64 end = offsets[row + 1];
  float sum = 0;
#pragma unroll 8
  for (i64 i = offsets[row]; i < end; ++i) sum += values[i] * points[i64(items[i]) * width + c];
  out[thread_index()] = sum;
}

// The points times a matrix of `width` rows and `columns` columns.
extern "C" __global__ void project(const float* points, i64 rows, int width, const float* matrix, int columns,
                                   float* out) {
  const i64 row = thread_index() / columns, c = thread_index() % columns;
  if (row >= rows) return;
  float sum = 0;
#pragma unroll 4
  for (int j = 0; j < width; ++j) sum += points[row * width + j] * matrix[j * columns + c];
  out[thread_index()] = sum;
}

// The transpose of `left` times `right`, separately for each `run` rows.
extern "C" __global__ void cross(const float* left, const float* right, i64 rows, int width, int run, float* out) {
  const i64 first = thread_index() / (width * width) * run;
  const int a = thread_index() / width % width, b = thread_index() % width;
  if (first >= rows) return;
  const i64 end = min(first + run, rows);
  float sum = 0;
#pragma unroll 8
  for (i64 row = first; row < end; ++row) sum += left[row * width + a] * right[row * width + b];
  out[thread_index()] = sum;
}

// Takes `centre` from each point and scales it to length 1; a point at 0 stays. A warp per point.
extern "C" __global__ void normalise(float* points, i64 rows, int width, const float* centre) {
  const i64 row = thread_index() / 32;
  if (row >= rows) return;
  float* point = points + row * width;
  float squares = 0;
  for (int j = lane(); j < width; j += 32) squares += (point[j] - centre[j]) * (point[j] - centre[j]);
  const float scale = 1 / sqrtf(warp_sum(squares) + 1e-20f);
  for (int j = lane(); j < width; j += 32) point[j] = (point[j] - centre[j]) * scale;
}

// The first of each row's largest cells. A thread per row.
extern "C" __global__ void largest(const float* scores, i64 rows, int width, int* out) {
  const i64 row = thread_index();
  if (row >= rows) return;
  int best = 0;
  for (int j = 1; j < width; ++j)
    if (scores[row * width + j] > scores[row * width + best]) best = j;
  out[row] = best;
}

// The rows of each column's KEPT largest cells, largest first, and those cells. A thread per column.
constexpr int KEPT = 16;  // LEADING of values/mixtures.py
extern "C" __global__ void leading_rows(const float* __restrict__ scores, int rows, int columns, int* found,
                                        float* cells) {
  const i64 c = thread_index();
  if (c >= columns) return;
  int kept[KEPT];
  float best[KEPT], to_beat = -1e30f;
  for (int place = 0; place < KEPT; ++place) kept[place] = -1, best[place] = to_beat;
#pragma unroll 8
  for (int row = 0; row < rows; ++row) {
    const float score = scores[i64(row) * columns + c];
    if (!(score > to_beat)) continue;
    int place = KEPT - 1;
    for (; place && best[place - 1] < score; --place) best[place] = best[place - 1], kept[place] = kept[place - 1];
    best[place] = score, kept[place] = row, to_beat = best[KEPT - 1];
  }
  for (int place = 0; place < KEPT; ++place) found[KEPT * c + place] = kept[place], cells[KEPT * c + place] = best[place];
}
