// The passes of bins.cuh after the first, for values of the type VALUE. A tile's window starts
// where the parent of its first key does: that key's bin of the pass before.
#include "csr/bins.cuh"

struct Tile {
  int keys[BATCH];
  VALUE values[BATCH];
  Bins bins;

  __device__ Tile(Items<VALUE> items, int parent_shift, int shift, int spread)
      : bins{shift, spread, items.key((i64)blockIdx.x * TILE) >> parent_shift << (parent_shift - shift)} {
#pragma unroll
    for (int k = 0; k < BATCH; ++k) {
      keys[k] = -1;
      if (tile_item(k) < items.count) items.get(tile_item(k), keys[k], values[k]);
    }
  }
};

extern "C" __global__ void __launch_bounds__(THREADS)
count_bins(VALUE* items, i64 count, int parent_shift, int shift, int spread, Offset* sizes) {
  const Tile tile({items, count}, parent_shift, shift, spread);
  count_tile(tile.keys, tile.bins, sizes);
}

extern "C" __global__ void __launch_bounds__(THREADS, 2)
fill_bins(VALUE* items, i64 count, int parent_shift, int shift, int spread, Offset* cursors,
          VALUE* out, i64 kept) {
  const Tile tile({items, count}, parent_shift, shift, spread);
  fill_tile(tile.keys, tile.values, tile.bins, cursors, {out, kept});
}
