// One pass of a sort by key that leaves a key's values in no order. cuda_bins.py runs the passes.
// Each pass splits the bins of the one before by a few more of the key's leading bits: a bin is
// `key >> shift`, and the last pass has one per key. Items with a negative key are dropped.
// Mapping: a block groups a tile of items in shared memory, so that it writes whole runs with one
//          atomic each. It has room for WINDOW bins from `first` on; an item beyond those goes
//          out on its own.
// Tuned:   BATCH, the items that a thread takes.
#include "rows.cuh"

constexpr int THREADS = 512;
constexpr int TILE = THREADS * BATCH;
constexpr int WINDOW = 2 * THREADS;

__device__ inline i64 tile_item(int k) { return (i64)blockIdx.x * TILE + k * THREADS + threadIdx.x; }

// All running blocks may want the same few bins, and atomics on one line take turns. So a bin has
// 2^spread cells, and blocks take them in rotation.
struct Bins {
  int shift, spread, first = 0;

  __device__ u32 slot(int key) const { return (key >> shift) - first; }
  __device__ i64 cell(u32 slot) const {
    return ((i64)(first + slot) << spread) + (blockIdx.x & ((1 << spread) - 1));
  }
};

// Keys with their values. A run of items costs by the sectors that it only partly fills, so both
// lie together where one store can write them.
template <class Value>
struct Items {
  Value* values;  // `count` of them, and then the keys
  i64 count;

  __device__ int& key(i64 i) const { return ((int*)(values + count))[i]; }
  __device__ void get(i64 i, int& its_key, Value& value) const { its_key = key(i), value = values[i]; }
  __device__ void put(i64 i, int its_key, Value value) const { key(i) = its_key, values[i] = value; }
};

template <>
struct Items<int> {
  int* values;
  i64 count;

  __device__ int& key(i64 i) const { return values[2 * i]; }
  __device__ void get(i64 i, int& its_key, int& value) const {
    const int2 both = ((const int2*)values)[i];
    its_key = both.x, value = both.y;
  }
  __device__ void put(i64 i, int its_key, int value) const { ((int2*)values)[i] = make_int2(its_key, value); }
};

__device__ inline void count_tile(const int (&keys)[BATCH], Bins bins, Offset* sizes) {
  __shared__ int counts[WINDOW];
  for (int slot = threadIdx.x; slot < WINDOW; slot += THREADS) counts[slot] = 0;
  __syncthreads();
#pragma unroll
  for (const int key : keys) {
    if (bins.slot(key) < WINDOW) atomicAdd(counts + bins.slot(key), 1);
    else if (key >= 0) atomicAdd(sizes + bins.cell(bins.slot(key)), (Offset)1);
  }
  __syncthreads();
  for (int slot = threadIdx.x; slot < WINDOW; slot += THREADS) {
    if (counts[slot]) atomicAdd(sizes + bins.cell(slot), (Offset)counts[slot]);
  }
}

// Each cursor starts at its cell's beginning, and is left at its end. The last pass keeps no keys.
// Shared: TILE items.
template <class Value>
__device__ inline void fill_tile(const int (&keys)[BATCH], const Value (&values)[BATCH], Bins bins,
                                 Offset* cursors, Items<Value> out) {
  extern __shared__ __align__(16) int words[];
  const Items<Value> grouped{(Value*)words, TILE};
  __shared__ int starts[WINDOW], warp_totals[THREADS / 32];
  __shared__ Offset moves[WINDOW];  // from a place in the tile to its place in the output
  const auto write = [&](Offset place, int key, Value value) {
    if (bins.shift) out.put(place, key, value); else out.values[place] = value;
  };

  const int own = 2 * threadIdx.x;  // this thread looks after two bins
  starts[own] = starts[own + 1] = 0;
  __syncthreads();
  int places[BATCH];
#pragma unroll
  for (int k = 0; k < BATCH; ++k) {
    const u32 slot = bins.slot(keys[k]);
    if (slot < WINDOW) places[k] = atomicAdd(starts + slot, 1);
    else if (keys[k] >= 0) write(atomicAdd(cursors + bins.cell(slot), (Offset)1), keys[k], values[k]);
  }
  __syncthreads();

  const int sizes[] = {starts[own], starts[own + 1]};
  Offset reserved[2];
  for (int k = 0; k < 2; ++k) {
    reserved[k] = sizes[k] ? atomicAdd(cursors + bins.cell(own + k), (Offset)sizes[k]) : 0;
  }
  int start = warp_running_sum(sizes[0] + sizes[1]);
  if (lane() == 31) warp_totals[threadIdx.x / 32] = start;
  __syncthreads();
  const int totals = warp_running_sum(lane() < THREADS / 32 ? warp_totals[lane()] : 0);
  const int kept = __shfl_sync(ALL_LANES, totals, 31);
  start += __shfl_sync(ALL_LANES, totals, threadIdx.x / 32) - warp_totals[threadIdx.x / 32];
  start -= sizes[0] + sizes[1];
  starts[own] = start, starts[own + 1] = start + sizes[0];
  __syncthreads();

#pragma unroll
  for (int k = 0; k < BATCH; ++k) {
    const u32 slot = bins.slot(keys[k]);
    if (slot < WINDOW) grouped.put(starts[slot] + places[k], keys[k], values[k]);
  }
  moves[own] = reserved[0] - start, moves[own + 1] = reserved[1] - start - sizes[0];
  __syncthreads();
  for (int i = threadIdx.x; i < kept; i += THREADS) {
    int key;
    Value value;
    grouped.get(i, key, value);
    write(moves[bins.slot(key)] + i, key, value);
  }
}
