// Sorting networks on registers. A team of LANES lanes holds ITEMS items in each.
#include "warp.cuh"

__device__ inline void put_in_order(int& low, int& high) {
  const int least = min(low, high);
  high = max(low, high), low = least;
}

__device__ inline int kept_of(int own, int other, bool lower) { return lower ? min(own, other) : max(own, other); }

// Batcher's odd-even merge sort, of one lane's items.
template <int ITEMS>
__device__ inline void sort_lane(int (&items)[ITEMS]) {
#pragma unroll
  for (int run = 1; run < ITEMS; run *= 2) {
#pragma unroll
    for (int stride = run; stride; stride /= 2) {
#pragma unroll
      for (int k = 0; k < ITEMS; ++k) {
        const bool leads = !(k & stride) == (stride == run) && (k ^ (k + stride)) < 2 * run;
        if (leads) put_in_order(items[k], items[(k + stride) % ITEMS]);
      }
    }
  }
}

// The steps of a bitonic merge whose partners are in one lane.
template <int ITEMS>
__device__ inline void merge_within_lane(int (&items)[ITEMS]) {
#pragma unroll
  for (int stride = ITEMS / 2; stride; stride /= 2) {
#pragma unroll
    for (int k = 0; k < ITEMS; ++k) {
      if (!(k & stride)) put_in_order(items[k], items[k | stride]);
    }
  }
}

// Those whose partners are `stride` lanes apart, or fewer.
template <int ITEMS>
__device__ inline void merge_across_lanes(int (&items)[ITEMS], int stride) {
#pragma unroll 1
  for (; stride; stride /= 2) {
#pragma unroll
    for (int& item : items) item = kept_of(item, __shfl_xor_sync(ALL_LANES, item, stride), !(lane() & stride));
  }
}

// Leaves a team's i-th least item in items[i % ITEMS] of its lane i / ITEMS. That way round, most
// steps need no shuffle.
template <int ITEMS>
__device__ inline void sort_team(int (&items)[ITEMS], int lanes) {
  sort_lane(items);
#pragma unroll 1
  for (int run = 1; run < lanes; run *= 2) {
#pragma unroll
    for (int k = 0; k < ITEMS / 2; ++k) {  // each item meets its mirror image in the other run
      int &first = items[k], &last = items[ITEMS - 1 - k];
      const int their_last = __shfl_xor_sync(ALL_LANES, last, 2 * run - 1);
      const int their_first = __shfl_xor_sync(ALL_LANES, first, 2 * run - 1);
      first = kept_of(first, their_last, !(lane() & run));
      last = kept_of(last, their_first, !(lane() & run));
    }
    merge_across_lanes(items, run / 2);
    merge_within_lane(items);
  }
}
