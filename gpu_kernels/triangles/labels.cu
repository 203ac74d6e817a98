// Steps over a CSR whose vertices carry labels. A negative label is no label.
// Twin: cpu_labels.py.
#include "rows.cuh"

// Keeps the edges whose ends share a label, a warp to a row. It runs twice: without `kept` it writes
// each row's length one place up in `kept_offsets`, and after a running sum it writes the edges.
extern "C" __global__ void keep_alike(const Offset* offsets, const int* neighbors, int vertices,
                                      const int* labels, Offset* kept_offsets, int* kept) {
  const i64 u = thread_index() / 32;
  if (u >= vertices || labels[u] < 0) return;
  const Row row = row_of(offsets, neighbors, u);
  int count = 0;
  for (i64 i = lane(); i - lane() < row.size; i += 32) {
    const bool alike = i < row.size && labels[row[i]] == labels[u];
    const u32 found = __ballot_sync(ALL_LANES, alike);
    if (kept && alike) kept[kept_offsets[u] + count + __popc(found & lanes_below())] = row[i];
    count += __popc(found);
  }
  if (!kept && lane() == 0) kept_offsets[u + 1] = count;
}
