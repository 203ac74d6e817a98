// Gives edges their periods, and counts the triangles that each period closes.
// Needs:   rows sorted and free of repeats; blocks made of whole warps. `count` is "undated".
// Twin:    cpu.py, which gives exactly the same numbers.
#include "rows.cuh"

// A thread to an input row, which finds its edge in the row of the lower vertex.
extern "C" __global__ void date_by_rows(const Offset* offsets, const int* neighbors,
                                        const int* first, const int* second, const int* periods,
                                        i64 rows, int* dates) {
  const i64 i = thread_index();
  if (i >= rows) return;
  const int u = min(first[i], second[i]), v = max(first[i], second[i]);
  if (u < 0 || u == v) return;
  const Row row = row_of(offsets, neighbors, u);
  const int at = row.count_below(v);
  if (at < row.size && row[at] == v) atomicMin(&dates[offsets[u] + at], periods[i]);
}

// A warp to a row.
extern "C" __global__ void date_by_ends(const Offset* offsets, const int* neighbors, int vertices,
                                        const int* periods, int count, int* dates) {
  const i64 u = thread_index() / 32;
  if (u >= vertices) return;
  for (i64 e = (i64)offsets[u] + lane(); e < offsets[u + 1]; e += 32) {
    const int a = periods[u], b = periods[neighbors[e]];
    if (dates[e] == count) dates[e] = a == count || b == count ? min(a, b) : max(a, b);
  }
}

// A warp to a row u. For each v in it, the lanes stride over the shorter of row v and the rest of
// row u, and search the other. The warps share `copies` tables, so that few atomics meet.
extern "C" __global__ void tally(const Offset* offsets, const int* neighbors, int vertices,
                                 const int* dates, const int* labels, int count, int copies,
                                 u64* tables) {
  const i64 warp = thread_index() / 32;
  if (warp >= vertices) return;
  const int u = vertices - 1 - warp;  // the long rows are at the top, and should not be left last
  u64* table = tables + warp % copies * (count + 1) * 4;
  const Row row = row_of(offsets, neighbors, u);
  for (int i = 0; i < row.size; ++i) {
    const int v = row[i], date = dates[offsets[u] + i];
    if (lane() == 0) atomicAdd(&table[4 * date], 1ull);
    const Row rest = row.from(i + 1), other = row_of(offsets, neighbors, v);
    const Row shorter = rest.size < other.size ? rest : other;
    const Row longer = rest.size < other.size ? other : rest;
    for (int j = lane(); j < shorter.size; j += 32) {
      const int w = shorter[j], k = longer.count_below(w);
      if (k == longer.size || longer[k] != w) continue;
      const int closing = max(dates[shorter.items - neighbors + j], dates[longer.items - neighbors + k]);
      // Only the narrowest figure is raised here; the host adds each into the wider ones.
      const bool labelled = (labels[u] | labels[v] | labels[w]) >= 0;
      const bool alike = labelled && labels[u] == labels[v] && labels[u] == labels[w];
      atomicAdd(&table[4 * max(date, closing) + 1 + labelled + alike], 1ull);
    }
  }
}
