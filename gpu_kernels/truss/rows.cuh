// The graph as the truss kernels read it. An edge's number is its position in `neighbors`.
#include "warp.cuh"

constexpr int NO_EDGE = -1;

// The edge to `vertex` among the `size` edges from `first` on, which are one sorted row.
__device__ inline int find_edge(const int* neighbors, int first, int size, int vertex) {
  if (!size) return NO_EDGE;
  while (size > 1) {
    const int half = size / 2;
    if (__ldg(neighbors + first + half) <= vertex) first += half;
    size -= half;
  }
  return __ldg(neighbors + first) == vertex ? first : NO_EDGE;
}

// A vertex's row, its in-edges, and its Bloom filter, which has 16 bits for each of both.
struct Around {
  int out_first, out_size, in_first, in_size;
  u32 filter_first, filter_size;

  __device__ Around(const int* offsets, const int* in_offsets, int vertex) {
    out_first = __ldg(offsets + vertex), out_size = __ldg(offsets + vertex + 1) - out_first;
    in_first = __ldg(in_offsets + vertex), in_size = __ldg(in_offsets + vertex + 1) - in_first;
    filter_first = ((u32)out_first + in_first) / 2 + vertex;
    filter_size = degree() / 2 + 1;
  }

  __device__ int degree() const { return out_size + in_size; }
};

// A neighbour sets three bits of one word in a filter.
__device__ inline u32 filter_word(int neighbor, u32 size) {
  return __umulhi(neighbor * 0x9E3779B1u, size);
}

__device__ inline u32 filter_bits(int neighbor) {
  const u32 hash = neighbor * 0x85EBCA6Bu;
  return 1u << (hash >> 27) | 1u << (hash >> 22 & 31) | 1u << (hash >> 17 & 31);
}

// Each lane brings a run of items. The warp lays the runs end to end and takes a window of 32
// items at a time, so that every lane has work however uneven the runs are.
struct Runs {
  int start, end, total;
  int place;  // of this lane's run, among those that are not empty

  __device__ explicit Runs(int size) {
    end = warp_running_sum(size), start = end - size;
    total = __shfl_sync(ALL_LANES, end, 31);
    place = __popc(__ballot_sync(ALL_LANES, size > 0) & lanes_below());
  }

  // The place of the run that has item `window + lane()`; past the end, of the last run.
  __device__ int place_at(int window) const {
    const bool filled = end > start;
    const int before = __popc(__ballot_sync(ALL_LANES, filled && start < window));
    const u32 ahead = start - window;
    const u32 heads = warp_or(filled && ahead < 32 ? 1u << ahead : 0);
    return before + __popc(heads << (31 - lane())) - 1;
  }

  // The lanes that hold items of this lane's run.
  __device__ u32 lanes_at(int window) const {
    const auto below = [&](int i) { return (u32)((1ull << min(max(i - window, 0), 32)) - 1); };
    return below(end) & ~below(start);
  }
};
