// Tallies how triangles lie among the labels of their corners. A negative label is no label.
// Mapping: a thread per vertex or wedge. There are few enough for plain atomics.
// Twin:    cpu.py, which gives exactly the same.
#include "rows.cuh"

extern "C" __global__ void mark_sides(const int* labels, int size, int* sides) {
  if (thread_index() < size) sides[thread_index()] = labels[thread_index()] >= 0;
}

// Adds each vertex to five rows of `count` sums, in the order of LabelSums.
extern "C" __global__ void sum_by_label(const int* labels, int size, int count, const i64* degrees,
                                        const i64* triangles, const double* clustering, u64* sums) {
  const i64 i = thread_index();
  if (i >= size || labels[i] < 0) return;
  const i64 degree = degrees[i], share = clustering[i] * 4294967296.0;
  const i64 terms[] = {1, degree, triangles[i], degree * (degree - 1) / 2, share};
  for (int k = 0; k < 5; ++k) {
    if (terms[k]) atomicAdd(sums + k * count + labels[i], (u64)terms[k]);
  }
}

// Adds each vertex and its triangles to pair 1 + degree of `sums`, or without a label to pair 0.
// Raises `last` to the last pair that is used.
extern "C" __global__ void sum_by_degree(const int* labels, int size, const i64* degrees,
                                         const i64* triangles, u64* sums, u64* last) {
  const i64 i = thread_index();
  if (i >= size) return;
  const u64 pair = labels[i] < 0 ? 0 : 1 + degrees[i];
  atomicAdd(sums + 2 * pair, 1ull);
  if (triangles[i]) atomicAdd(sums + 2 * pair + 1, (u64)triangles[i]);
  if (pair > *last) atomicMax(last, pair);
}

// Finds each label's leader of one rank, among the rows behind that of the rank before. A leader is
// its score, its distance from the end, and its value in `other`; step 0, 1 and 2 find one each.
extern "C" __global__ void find_leaders(const int* labels, int size, const u64* scores,
                                        const u64* other, int top, int rank, int step,
                                        u64* leaders) {
  const i64 i = thread_index();
  if (i >= size || labels[i] < 0 || !scores[i]) return;
  const u64 score = scores[i], distance = size - i;
  u64* leader = leaders + 3 * (labels[i] * top + rank);
  if (rank && (score > leader[-3] || (score == leader[-3] && distance >= leader[-2]))) return;
  if (step == 0 && score > leader[0]) atomicMax(leader, score);
  if (step == 1 && score == leader[0] && distance > leader[1]) atomicMax(leader + 1, distance);
  if (step == 2 && distance == leader[1]) leader[2] = other[i];
}

// Writes each row's wedges one place up.
extern "C" __global__ void count_wedges(const Offset* offsets, int vertices, i64* wedges) {
  const i64 u = thread_index();
  if (u >= vertices) return;
  const i64 size = offsets[u + 1] - offsets[u];
  wedges[u + 1] = size * (size - 1) / 2;
}

// A random number from 0 to 1 (SplitMix64).
__device__ inline double random_share(u64 i, u64 salt) {
  u64 bits = i * 0x9E3779B97F4A7C15ull + salt;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ull;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EBull;
  return bits / 18446744073709551616.0;
}

// Tries a wedge from each stretch. If it is closed, lists the pairs among its corners' labels.
// The list `met` is its length, then its items.
extern "C" __global__ void list_meetings(const Offset* offsets, const int* neighbors, int vertices,
                                         const i64* wedges_before, int tried, double stretch,
                                         u64 salt, const int* labels, int count, int* met) {
  const i64 i = thread_index();
  if (i >= tried) return;
  const i64 spot = stretch > 1 ? (i64)((i + random_share(i, salt)) * stretch) : i;
  const i64 wedge = min(spot, wedges_before[vertices] - 1);
  int u = 0;
  for (int above = vertices; above - u > 1;) {
    const int middle = u + (above - u) / 2;
    if (wedges_before[middle] <= wedge) u = middle; else above = middle;
  }
  const Row row = row_of(offsets, neighbors, u);
  const i64 pair = wedge - wedges_before[u];
  i64 second = (1 + sqrt(1 + 8.0 * pair)) / 2;
  second -= second * (second - 1) / 2 > pair;  // where the root was rounded up
  const int v = row[pair - second * (second - 1) / 2], w = row[second];
  if (!row_of(offsets, neighbors, v).contains(w)) return;

  const int a = labels[u], b = labels[v], c = labels[w];
  const int low = min(min(a, b), c), high = max(max(a, b), c), middle = a + b + c - low - high;
  const auto list = [&](int x, int y) {
    if (x >= 0) met[1 + atomicAdd(met, 1)] = x * count + y;
  };
  if (low < high) list(low, high);
  if (low < middle && middle < high) list(low, middle), list(middle, high);
}
