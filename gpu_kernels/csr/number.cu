// Numbers the vertices by degree, and turns raw rows into (lower, higher) pairs of those numbers.
// Degrees come from a sample of the rows and are rounded to 256 classes: the order only has to
// keep rows short, and any order gives the same count.
// Tuned: ID, the integer type of the raw ids.
#include "csr/bins.cuh"

constexpr int CLASSES = 256;
constexpr int SEGMENT = 1024;  // vertices that one warp puts in order
constexpr int RUN = 16;        // neighbouring rows are sampled together, to use whole memory reads
constexpr int LATER = 1021, FAR = 8192;  // in rows, and in ids

// Lowers range[0] to the least id and raises range[1] to the greatest.
extern "C" __global__ void find_range(const ID* ids, i64 count, i64* range) {
  ID least = ids[0], most = least;
#pragma unroll 8
  for (i64 i = thread_index(); i < count; i += thread_count()) {
    least = min(least, ids[i]);
    most = max(most, ids[i]);
  }
  for (int step = 16; step; step /= 2) {
    least = min(least, __shfl_xor_sync(ALL_LANES, least, step));
    most = max(most, __shfl_xor_sync(ALL_LANES, most, step));
  }
  if (lane() == 0 && least < range[0]) atomicMin(range, (i64)least);
  if (lane() == 0 && most > range[1]) atomicMax(range + 1, (i64)most);
}

// Counts the ends of one run of rows in every `stride`, a power of two. Each block also adds to
// `jumps` if its first row's lower end is far from that of a later row.
extern "C" __global__ void sample_degrees(const ID* src, const ID* dst, i64 rows, int stride,
                                          u32* degrees, u32* jumps) {
  const i64 run = thread_index() / RUN;
  const u32 jitter = ((u32)run * 0x9E3779B1u >> 16) & (stride - 1);  // files can be periodic
  const i64 row = (run * stride + jitter) * RUN + threadIdx.x % RUN;
  if (row >= rows) return;
  atomicAdd(degrees + __ldcs(src + row), 1u);
  atomicAdd(degrees + __ldcs(dst + row), 1u);
  if (threadIdx.x) return;
  const i64 later = min(row + LATER, rows - 1);
  const int step = (int)min(src[later], dst[later]) - (int)min(src[row], dst[row]);
  if (step < -FAR || step > FAR) atomicAdd(jumps, 1u);
}

// Exact below 32, then 16 classes for each doubling.
__device__ inline int degree_class(u32 degree) {
  if (degree < 32) return degree;
  const int shift = 27 - __clz(degree);
  return min(CLASSES - 1, 16 * shift + (int)(degree >> shift));
}

// First half of a stable counting sort, a warp (and block) per segment: sizes[class][segment].
extern "C" __global__ void count_classes(const u32* degrees, int vertices, int* sizes, u32* most) {
  __shared__ int counts[CLASSES];
  for (int c = lane(); c < CLASSES; c += 32) counts[c] = 0;
  __syncwarp();
  const i64 first = (i64)blockIdx.x * SEGMENT;
  u32 highest = 0;
#pragma unroll 8
  for (int i = lane(); i < SEGMENT; i += 32) {
    if (first + i >= vertices) continue;
    const u32 degree = degrees[first + i];
    highest = max(highest, degree);
    atomicAdd(counts + degree_class(degree), 1);
  }
  __syncwarp();
  for (int c = lane(); c < CLASSES; c += 32) sizes[(i64)c * gridDim.x + blockIdx.x] = counts[c];
  if (highest > *most) atomicMax(most, highest);
}

// Second half, given where each class of each segment starts.
extern "C" __global__ void assign_ranks(const u32* degrees, int vertices, const int* starts,
                                        int* ranks, int* ids) {
  __shared__ int next[CLASSES];
  for (int c = lane(); c < CLASSES; c += 32) next[c] = starts[(i64)c * gridDim.x + blockIdx.x];
  for (int i = lane(); i < SEGMENT; i += 32) {
    const i64 id = (i64)blockIdx.x * SEGMENT + i;
    const int c = id < vertices ? degree_class(degrees[id]) : -1;
    const u32 peers = __match_any_sync(ALL_LANES, c);
    __syncwarp();
    const int rank = c < 0 ? 0 : next[c] + __popc(peers & lanes_below());
    __syncwarp();
    if (c < 0) continue;
    if (peers >> lane() == 1) next[c] = rank + 1;  // the last of its class
    ranks[id] = rank;
    ids[rank] = id;
  }
}

// A tile of rows as pairs, with `ranks` if given. A loop becomes (-1, -1), and is marked in `looped`.
struct Pairs {
  int lower[BATCH], higher[BATCH];

  __device__ Pairs(const ID* src, const ID* dst, i64 rows, const int* ranks, bool* looped) {
    int a[BATCH], b[BATCH];
#pragma unroll
    for (int k = 0; k < BATCH; ++k) {
      const i64 row = min(tile_item(k), rows - 1);
      a[k] = __ldcs(src + row), b[k] = __ldcs(dst + row);
    }
#pragma unroll
    for (int k = 0; k < BATCH; ++k) {
      if (ranks) a[k] = __ldg(ranks + a[k]), b[k] = __ldg(ranks + b[k]);
    }
#pragma unroll
    for (int k = 0; k < BATCH; ++k) {
      if (looped && a[k] == b[k]) looped[a[k]] = true;
      if (a[k] == b[k] || tile_item(k) >= rows) a[k] = b[k] = -1;
      lower[k] = min(a[k], b[k]), higher[k] = max(a[k], b[k]);
    }
  }
};

// Counts the first pass of bins.cuh. Ranks are slow to look up, so with them the pairs are kept.
extern "C" __global__ void __launch_bounds__(THREADS, 2)
count_pairs(const ID* src, const ID* dst, i64 rows, const int* ranks, bool* looped, int* lower,
            int* higher, int shift, int spread, Offset* sizes) {
  const Pairs pairs(src, dst, rows, ranks, looped);
#pragma unroll
  for (int k = 0; k < BATCH; ++k) {
    if (!ranks || tile_item(k) >= rows) break;
    __stcs(lower + tile_item(k), pairs.lower[k]), __stcs(higher + tile_item(k), pairs.higher[k]);
  }
  count_tile(pairs.lower, {shift, spread}, sizes);
}

// Fills the first pass's bins from rows that need no ranks, or are pairs already.
extern "C" __global__ void __launch_bounds__(THREADS, 2)
fill_pairs(const ID* src, const ID* dst, i64 rows, int shift, int spread, Offset* cursors,
           int* out, i64 kept) {
  const Pairs pairs(src, dst, rows, nullptr, nullptr);
  fill_tile(pairs.lower, pairs.higher, {shift, spread}, cursors, {out, kept});
}
