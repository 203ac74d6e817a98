// Sorts each row in place, moves its distinct items to its front, and writes their number.
// Mapping: rows of up to 1,024 items are sorted in the registers of 1 to 32 lanes; a block sorts a
//          longer one. Each kernel lists the rows it leaves to the next.
#include "csr/networks.cuh"
#include "rows.cuh"

constexpr int PAST_END = 0x7fffffff;  // above every vertex number
constexpr int SHORT = 128, MEDIUM = 1024, SHARED_ITEMS = 8192;
constexpr int WARPS = 4;  // in a block that sorts short or medium rows

// A warp's items pass through shared memory, so that it reads and writes rows in whole runs though
// each lane sorts neighbouring items. A gap after every 32 keeps both ways free of bank conflicts.
struct Stage {
  int* words;

  __device__ int& operator[](u32 i) const { return words[i + i / 32]; }
};

__device__ inline Stage own_stage() {
  __shared__ int words[WARPS][MEDIUM + 32];
  return {words[threadIdx.x / 32]};
}

// The warp's teams' rows, each given room for LANES * ITEMS items, lie end to end. Calls
// `visit(k, place, real)` for item 32k + lane of them.
template <int LANES, int ITEMS, class Visit>
__device__ inline void each_place(int* neighbors, Offset begin, int size, Visit visit) {
  constexpr int ROOM = LANES * ITEMS, STEPS = ROOM < 32 ? 1 : ROOM / 32;
#pragma unroll
  for (int k = 0; k < ITEMS; k += STEPS) {
    const int team = (32 * k + lane()) / ROOM * LANES, i = lane() % ROOM;
    int* place = neighbors + (LANES == 32 ? begin : __shfl_sync(ALL_LANES, begin, team)) + i;
    const int left = (LANES == 32 ? size : __shfl_sync(ALL_LANES, size, team)) - i;
#pragma unroll
    for (int step = 0; step < STEPS; ++step) visit(k + step, place + 32 * step, 32 * step < left);
  }
}

// Each team of LANES brings a row that fits its registers, and is told how many items are distinct.
template <int LANES, int ITEMS>
__device__ inline int sort_in_registers(int* neighbors, Offset begin, int size) {
  constexpr int ROOM = LANES * ITEMS;
  const Stage stage = own_stage();
  int items[ITEMS];
  each_place<LANES, ITEMS>(neighbors, begin, size, [&](int k, int* place, bool real) {
    items[k] = real ? *place : PAST_END;
  });
  if (LANES < 32) {
    __syncwarp();
#pragma unroll
    for (int k = 0; k < ITEMS; ++k) stage.words[33 * k + lane()] = items[k];
    __syncwarp();
#pragma unroll
    for (int k = 0; k < ITEMS; ++k) items[k] = (&stage[ITEMS * lane()])[k];
  }
  sort_team(items, LANES);

  // Padding counts as one more item, which ends up last.
  const int member = lane() % LANES, below = __shfl_up_sync(ALL_LANES, items[ITEMS - 1], 1);
  u32 fresh = member == 0 || items[0] != below;
#pragma unroll
  for (int k = 1; k < ITEMS; ++k) fresh |= (u32)(items[k] != items[k - 1]) << k;
  int at = ROOM * (lane() / LANES);
  if (LANES > 1) {
    const int before = warp_running_sum(__popc(fresh)) - __popc(fresh);
    at += before - __shfl_sync(ALL_LANES, before, 0, LANES);
  }
  __syncwarp();
#pragma unroll
  for (int k = 0; k < ITEMS; ++k) {
    if (fresh >> k & 1) stage[at++] = items[k];
  }
  __syncwarp();
  const int end = __shfl_sync(ALL_LANES, at, LANES - 1, LANES);
  const int distinct = end - ROOM * (lane() / LANES) - (size < ROOM);
  each_place<LANES, ITEMS>(neighbors, begin, distinct, [&](int k, int* place, bool real) {
    if (real) *place = stage.words[33 * k + lane()];
  });
  return distinct;
}

// Every lane brings a row, and they are sorted 32 / LANES at a time.
template <int LANES, int ITEMS>
__device__ inline int sort_warps_rows(int* neighbors, Offset begin, int size) {
  constexpr int ROWS = 32 / LANES;
  int distinct = size;
#pragma unroll 1
  for (int first = 0; first < 32; first += ROWS) {
    const int owner = first + lane() / LANES, owners_size = __shfl_sync(ALL_LANES, size, owner);
    if (!__any_sync(ALL_LANES, owners_size > 1)) continue;
    const int found = sort_in_registers<LANES, ITEMS>(neighbors, __shfl_sync(ALL_LANES, begin, owner), owners_size);
    const int own = __shfl_sync(ALL_LANES, found, lane() % ROWS * LANES);
    if (lane() / ROWS == first / ROWS) distinct = own;
  }
  return distinct;
}

// A list is its length, then its rows.
__device__ inline void leave_for_later(int* list, int vertex) { list[1 + atomicAdd(list, 1)] = vertex; }

// Neighbouring rows are about as long, so a warp sorts all of its own as the longest needs.
extern "C" __global__ void __launch_bounds__(32 * WARPS, 8)
sort_short_rows(const Offset* offsets, int* neighbors, int vertices, Offset* sizes, int* medium_rows,
                int* long_rows) {
  const i64 vertex = vertices - 1 - thread_index();
  const Offset begin = vertex < 0 ? 0 : offsets[vertex];
  int size = vertex < 0 ? 0 : min(offsets[vertex + 1] - begin, (Offset)MEDIUM + 1);
  if (size > SHORT) leave_for_later(size > MEDIUM ? long_rows : medium_rows, vertex), size = 0;
  const u32 places = warp_or(max(size - 1, 0));
  const int distinct = places < 4    ? sort_warps_rows<1, 4>(neighbors, begin, size)
                       : places < 8  ? sort_warps_rows<1, 8>(neighbors, begin, size)
                       : places < 16 ? sort_warps_rows<1, 16>(neighbors, begin, size)
                       : places < 32 ? sort_warps_rows<1, 32>(neighbors, begin, size)
                       : places < 64 ? sort_warps_rows<2, 32>(neighbors, begin, size)
                                     : sort_warps_rows<4, 32>(neighbors, begin, size);
  if (vertex >= 0) sizes[vertex] = distinct;
}

extern "C" __global__ void __launch_bounds__(32 * WARPS, 8)
sort_medium_rows(const Offset* offsets, int* neighbors, const int* list, Offset* sizes) {
  for (i64 i = thread_index() / 32; i < list[0]; i += thread_count() / 32) {
    const int vertex = list[1 + i];
    const Offset begin = offsets[vertex];
    const int size = __shfl_sync(ALL_LANES, (int)(offsets[vertex + 1] - begin), 0);
    const int distinct = size <= 256   ? sort_in_registers<32, 8>(neighbors, begin, size)
                         : size <= 512 ? sort_in_registers<32, 16>(neighbors, begin, size)
                                       : sort_in_registers<32, 32>(neighbors, begin, size);
    if (lane() == 0) sizes[vertex] = distinct;
  }
}

// One warp writes the sorted items that differ from the one before, and says how many.
template <class Index>
__device__ inline int write_distinct(const int* items, Index count, int* out) {
  int written = 0, last = -1;
  for (Index i = lane(); i - lane() < count; i += 32) {
    const int item = i < count ? items[i] : PAST_END;
    const int before = __shfl_sync(ALL_LANES, lane() == 31 ? last : item, (lane() + 31) % 32);
    const u32 fresh = __ballot_sync(ALL_LANES, item != before && i < count);
    if (fresh >> lane() & 1) out[written + __popc(fresh & lanes_below())] = item;
    written += __popc(fresh), last = item;
  }
  return written;
}

// A bitonic network that always puts the lower item first, so it needs no padding. Steps within a
// PIECE are taken in a warp's registers.
template <class Index>
__device__ inline int sort_by_block(int* items, Index count, int* out) {
  constexpr int ITEMS = 8, PIECE = 32 * ITEMS;
  for (Index size = PIECE; size == PIECE || size / 2 < count; size *= 2) {
    for (Index stride = size / 2; stride >= PIECE; stride /= 2) {
      __syncthreads();
      for (Index pair = threadIdx.x;; pair += blockDim.x) {
        const Index i = 2 * pair - (pair & (stride - 1));
        if (i >= count) break;
        const Index j = stride == size / 2 ? i ^ (size - 1) : i + stride;
        if (j < count) put_in_order(items[i], items[j]);
      }
    }
    __syncthreads();
    for (Index first = warp_in_block() * PIECE; first < count; first += blockDim.x * ITEMS) {
      int own[ITEMS];
#pragma unroll
      for (int k = 0; k < ITEMS; ++k) {
        const Index i = first + 32 * k + lane();
        own[k] = i < count ? items[i] : PAST_END;
      }
      if (size == PIECE) sort_team(own, 32);
      else merge_within_lane(own), merge_across_lanes(own, 16);
      __syncwarp();
#pragma unroll
      for (int k = 0; k < ITEMS; ++k) {
        const Index i = first + (size == PIECE ? ITEMS * lane() + k : 32 * k + lane());
        if (i < count) items[i] = own[k];
      }
    }
  }
  __syncthreads();
  const int distinct = threadIdx.x < 32 ? write_distinct(items, count, out) : 0;
  __syncthreads();
  return distinct;
}

extern "C" __global__ void sort_long_rows(const Offset* offsets, int* neighbors, const int* list,
                                          Offset* sizes) {
  __shared__ int copy[SHARED_ITEMS];
  for (int i = blockIdx.x; i < list[0]; i += gridDim.x) {
    const int vertex = list[1 + i];
    int* row = neighbors + offsets[vertex];
    const i64 size = offsets[vertex + 1] - offsets[vertex];
    int distinct;
    if (size <= SHARED_ITEMS) {
      for (int k = threadIdx.x; k < size; k += blockDim.x) copy[k] = row[k];
      distinct = sort_by_block(copy, (int)size, row);
    } else {
      distinct = sort_by_block(row, size, row);
    }
    if (threadIdx.x == 0) sizes[vertex] = distinct;
  }
}

// Gives each row to 2^lane_bits threads, from the last down, so that the long ones start early.
extern "C" __global__ void list_sources(const Offset* offsets, int vertices, int lane_bits,
                                        int* sources) {
  const int vertex = vertices - 1 - (thread_index() >> lane_bits), lanes = 1 << lane_bits;
  if (vertex < 0) return;
  const Offset end = offsets[vertex + 1];
  for (Offset e = offsets[vertex] + (threadIdx.x & (lanes - 1)); e < end; e += lanes) sources[e] = vertex;
}

extern "C" __global__ void mark_rows(const Offset* offsets, int vertices, int* marks) {
  if (thread_index() < vertices) mark_row(offsets, thread_index(), vertices, marks);
}

// Closes the gaps that repeats left behind each row. A thread writes four items.
extern "C" __global__ void close_gaps(const Offset* loose_offsets, const int* __restrict__ loose,
                                      const Offset* offsets, const int* marks, i64 edges,
                                      int* __restrict__ neighbors) {
  const i64 first = 4 * thread_index();
  if (first >= edges) return;
  RowFinder<Offset> finder{offsets, marks};
  Offset gap = 0, from[4];
#pragma unroll
  for (int k = 0; k < 4; ++k) {
    const Offset edge = min(first + k, edges - 1);
    if (finder.reach(edge)) gap = loose_offsets[finder.row] - finder.begin;
    from[k] = edge + gap;
  }
  const int4 four = make_int4(loose[from[0]], loose[from[1]], loose[from[2]], loose[from[3]]);
  if (first + 4 <= edges) {
    ((int4*)neighbors)[thread_index()] = four;
  } else {
    neighbors[first] = four.x;
    if (first + 1 < edges) neighbors[first + 1] = four.y;
    if (first + 2 < edges) neighbors[first + 2] = four.z;
  }
}
