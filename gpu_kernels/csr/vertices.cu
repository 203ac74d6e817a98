// Figures per vertex of a CSR.
// Mapping: a thread per vertex, edge or row of a table.
// Twin:    the NumPy branches of vertices.py, which give exactly the same.
#include "rows.cuh"

// Adds both ends of every edge to `degrees`. The grid covers the vertices and the edges.
extern "C" __global__ void count_degrees(const Offset* offsets, const int* neighbors, int vertices,
                                         i64 edges, int* degrees) {
  const i64 i = thread_index();
  if (i < vertices) atomicAdd(degrees + i, (int)(offsets[i + 1] - offsets[i]));
  if (i < edges) atomicAdd(degrees + neighbors[i], 1);
}

// Adds the numbers that are vertices to totals[0], and their pairs of neighbours to totals[1].
extern "C" __global__ void sum_degrees(const int* degrees, const bool* present, int vertices,
                                       u64* totals) {
  const i64 v = thread_index();
  const i64 degree = v < vertices ? degrees[v] : 0;
  const u64 used = warp_sum<u64>(v < vertices && (!present || present[v] || degree));
  const u64 pairs = warp_sum<u64>(degree * (degree - 1) / 2);
  if (lane() == 0) atomicAdd(totals, used), atomicAdd(totals + 1, pairs);
}

// Lowers firsts[n] to each position at which n occurs. They start as -1, the highest unsigned.
extern "C" __global__ void find_firsts(const int* numbers, i64 count, u32* firsts) {
  const i64 i = thread_index();
  if (i < count && numbers[i] >= 0) atomicMin(firsts + numbers[i], (u32)i);
}

// Writes a table's columns, with a row for each of `numbers`.
extern "C" __global__ void list_figures(const int* numbers, int count, const int* degrees,
                                        const i64* triangles, i64* degree_column,
                                        i64* triangle_column, double* clustering_column) {
  const i64 i = thread_index();
  if (i >= count) return;
  const i64 degree = degrees[numbers[i]], closed = triangles[numbers[i]];
  degree_column[i] = degree, triangle_column[i] = closed;
  clustering_column[i] = degree < 2 ? 0 : closed / (double)(degree * (degree - 1) / 2);
}
