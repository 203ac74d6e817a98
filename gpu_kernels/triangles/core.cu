// Counts the triangles of the dense core as a product of bit matrices, on tensor cores.
//
// An edge (v, w) of the core is in popcount(in[v] & in[w]) triangles whose lowest corner is one of
// the core's sources. That is the product of the matrix with its transpose, summed over the edges.
// Needs:   the matrix of core.cuh; its size a multiple of 256, its sources of 512.
// Mapping: a block takes 256 w by 128 v, and a warp 64 by 64 of those. Slabs are copied to shared
//          memory STAGES - 1 steps ahead.
// Tuned:   TENSOR, for compute capability 8 and 9. Without it, plain popcounts do the same.
#include "triangles/core.cuh"
#include "triangles/tally.cuh"

constexpr int THREADS = 256, TILE_W = 256, TILE_V = 128;
constexpr int ROW_CHUNKS = SLAB_BITS / 128, STAGE_CHUNKS = (TILE_W + TILE_V) * ROW_CHUNKS;

#if TENSOR && __CUDA_ARCH__ >= 800
__device__ inline void copy_ahead(uint4* to, const uint4* from) {
  const u32 address = __cvta_generic_to_shared(to);
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from) : "memory");
}
__device__ inline void close_stage() { asm volatile("cp.async.commit_group;" ::: "memory"); }
__device__ inline void await_oldest_stage() {
  asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
}

// Adds to a 16 x 8 tile of sums. Lane 4g + t brings 64 bits of rows g (`upper`) and g + 8
// (`lower`) and of column g, and holds the sums of both rows with columns 2t and 2t + 1.
__device__ inline void multiply(int (&sums)[4], uint2 upper, uint2 lower, uint2 column) {
  asm("mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.and.popc {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(column.x), "r"(column.y));
}
#else
__device__ inline void copy_ahead(uint4* to, const uint4* from) { *to = *from; }
__device__ inline void close_stage() {}
__device__ inline void await_oldest_stage() {}

__device__ inline void multiply(int (&sums)[4], uint2 upper, uint2 lower, uint2 column) {
  const auto from = [](uint2 bits, int source) {
    return __shfl_sync(ALL_LANES, (u64)bits.x << 32 | bits.y, source);
  };
#pragma unroll 1
  for (int t = 0; t < 4; ++t) {
    const u64 rows[] = {from(upper, lane() / 4 * 4 + t), from(lower, lane() / 4 * 4 + t)};
    const u64 columns[] = {from(column, lane() % 4 * 8 + t), from(column, lane() % 4 * 8 + 4 + t)};
    for (int k = 0; k < 4; ++k) sums[k] += __popcll(rows[k / 2] & columns[k % 2]);
  }
}
#endif

extern "C" __global__ void __launch_bounds__(THREADS)
count_core(const uint4* core, int size, int sources, int share, int shares, u64* tallies) {
  extern __shared__ __align__(16) uint4 stages[];
  // Only tiles with some v below some w: row r of tiles has 2r + 2 of them. Last row first.
  int tile = size / TILE_W * (size / TILE_W + 1) - 1 - (blockIdx.x * shares + share), tile_row = 0;
  if (tile < 0) return;
  while (tile >= 2 * tile_row + 2) tile -= 2 * tile_row++ + 2;
  const int first_w = tile_row * TILE_W, first_v = tile * TILE_V;
  const int own_column = sources - size;  // the column of the core's first vertex
  const int slabs = (own_column + first_v + TILE_V + SLAB_BITS - 1) / SLAB_BITS;  // as u < v

  const auto fetch = [&](int slab) {
    if (slab < slabs) {
#pragma unroll
      for (int k = 0; k < STAGE_CHUNKS / THREADS; ++k) {
        const int i = k * THREADS + threadIdx.x;
        const int first_row = k * THREADS < TILE_W * ROW_CHUNKS ? first_w : first_v - TILE_W;
        copy_ahead(stages + slab % STAGES * STAGE_CHUNKS + i,
                   core + ((i64)slab * size + first_row) * ROW_CHUNKS + i);
      }
    }
    close_stage();
  };

  const int warp_w = threadIdx.x / 64 * 64, warp_v = threadIdx.x / 32 % 2 * 64;
  int sums[4][8][4] = {};
  for (int slab = 0; slab < STAGES - 1; ++slab) fetch(slab);
  for (int slab = 0; slab < slabs; ++slab) {
    await_oldest_stage();
    __syncthreads();
    fetch(slab + STAGES - 1);
    const uint4* stage = stages + slab % STAGES * STAGE_CHUNKS + lane();
    uint4 columns[8];
#pragma unroll
    for (int j = 0; j < 8; ++j) columns[j] = stage[(TILE_W + warp_v + 8 * j) * ROW_CHUNKS];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const uint4 upper = stage[(warp_w + 16 * i) * ROW_CHUNKS];
      const uint4 lower = stage[(warp_w + 16 * i + 8) * ROW_CHUNKS];
#pragma unroll
      for (int j = 0; j < 8; ++j) {
        multiply(sums[i][j], {upper.x, upper.y}, {lower.x, lower.y}, {columns[j].x, columns[j].y});
      }
#pragma unroll
      for (int j = 0; j < 8; ++j) {
        multiply(sums[i][j], {upper.z, upper.w}, {lower.z, lower.w}, {columns[j].z, columns[j].w});
      }
    }
  }

  // Row w of the matrix also says which v have an edge to w.
  u64 found = 0;
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    const int w = first_w + warp_w + 8 * i + lane() / 4;
    const u32* words = (const u32*)core + core_word(size, w, own_column + first_v + warp_v);
    const u64 edges = *(const u64*)words >> lane() % 4 * 2;
    u32 at_w = 0;
#pragma unroll
    for (int j = 0; j < 16; ++j) {
      if (edges >> (j / 2 * 8 + j % 2) & 1) at_w += sums[i / 2][j / 2][i % 2 * 2 + j % 2];
    }
    found += at_w;
  }
  add_to_total(tallies, found);
}
