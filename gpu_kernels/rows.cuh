// Rows of a CSR. WIDE says that its offsets have 64 bits.
#include "warp.cuh"

#if WIDE
using Offset = u64;
#else
using Offset = u32;
#endif

struct Row {
  const int* items;
  int size;

  __device__ int operator[](int i) const { return items[i]; }
  __device__ Row from(int i) const { return {items + i, size - i}; }

  // How many items are below `value`. The row is sorted.
  __device__ int count_below(int value) const {
    int low = 0, high = size;
    while (low < high) {
      const int middle = (u32)(low + high) / 2;
      if (items[middle] < value) low = middle + 1; else high = middle;
    }
    return low;
  }

  __device__ bool contains(int value) const {
    const int i = count_below(value);
    return i < size && items[i] == value;
  }
};

__device__ inline Row row_of(const Offset* offsets, const int* neighbors, int vertex) {
  const Offset begin = offsets[vertex];
  return {neighbors + begin, (int)(offsets[vertex + 1] - begin)};
}

// For kernels that give each thread a few items, however long the rows are. The marks say which
// row holds every 32nd item, and then which row is the last.
template <class Place>
__device__ inline void mark_row(const Place* offsets, int row, int rows, int* marks) {
  const i64 end = ((i64)offsets[row + 1] + 31) / 32;
  for (i64 mark = ((i64)offsets[row] + 31) / 32; mark < end; ++mark) marks[mark] = row;
  if (row == rows - 1) marks[end] = row;
}

template <class Place>
struct RowFinder {
  const Place* offsets;
  const int* marks;
  int row = -1;
  Place begin = 0, end = 0;

  // Goes forward to the row that holds an item, and says whether that is another row.
  __device__ bool reach(Place item) {
    if (item < end) return false;
    if (row >= 0 && item < __ldg(offsets + row + 2)) {
      ++row;
    } else {
      row = __ldg(marks + item / 32);
      for (int high = __ldg(marks + item / 32 + 1); row < high;) {
        const int middle = (u32)(row + high + 1) / 2;
        if (__ldg(offsets + middle) <= item) row = middle; else high = middle - 1;
      }
    }
    begin = __ldg(offsets + row), end = __ldg(offsets + row + 1);
    return true;
  }
};
