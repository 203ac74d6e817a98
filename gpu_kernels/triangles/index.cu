// Builds what pivot.cu and core.cu read: packed rows, each pivot's spans, tasks and the core.
//
// For a triangle u < v < w, the pivot is v. Each edge (u, v) files under v the span of u's row
// that lies beyond v, unless the core takes that edge. A hub has one bucket of spans for each
// band of sources, a band being as many packed rows as stay in L2.
#include "csr/bins.cuh"
#include "triangles/core.cuh"
#include "triangles/spans.cuh"

struct Layout {
  int vertices, first_hub;
  int bands, band_chunks;       // from the top down; the last band has all the rest
  int core_size, core_sources;  // 0 without a core

  __device__ int hubs() const { return vertices - first_hub; }
  __device__ int first_core() const { return vertices - core_size; }
  __device__ int first_source() const { return vertices - core_sources; }
  __device__ bool in_core(int u, int v) const { return v >= first_core() && u >= first_source(); }

  // Buckets go from the top vertex down, so the busiest come first and stand together.
  __device__ int band(u32 chunks_above) const { return min(chunks_above / band_chunks, (u32)bands - 1); }
  __device__ int bucket(int band, int v) const {
    return (v < first_hub ? bands - 1 : band) * hubs() + vertices - 1 - v;
  }
  __device__ int pivot(int bucket) const {
    const int banded = (bands - 1) * hubs();
    return vertices - 1 - (bucket < banded ? bucket % hubs() : bucket - banded);
  }
};

__device__ inline int low_chunks(int low) { return (low + 3) / 4; }
__device__ inline int hub_chunks(int hub) { return (hub + 7) / 8; }

// Writes how many of each row's items are below the hubs, and how many chunks it takes.
// Every span ends where its row does, so rows that end on a whole memory read waste less of one.
// `notes` are a flag for a row that is too long, and the hubs in the rows of each block's first warp.
extern "C" __global__ void measure_rows(const Offset* offsets, const int* neighbors, int vertices,
                                        int first_hub, int alignment, int* lows, u32* chunks,
                                        u32* notes) {
  const i64 u = thread_index();
  const Row row = u < vertices ? row_of(offsets, neighbors, u) : Row{};
  const int low = first_hub == vertices ? row.size : row.count_below(first_hub);
  const u32 hubs = threadIdx.x < 32 ? warp_sum(row.size - low) : 0;
  if (threadIdx.x == 0 && hubs) atomicAdd(notes + 1, hubs);
  if (u >= vertices) return;
  lows[u] = low;
  const int padding = u == 0;  // chunk 0
  chunks[u] = (padding + low_chunks(low) + hub_chunks(row.size - low) + alignment - 1) & -alignment;
  if (low_chunks(low) > 0xffff) notes[0] = 1;
}

// Estimates the look-ups that cores of each size would save: saved[group][size]. A block samples
// one group of `group_size` sources, counted from the top; lane i tries (i + 1) * `step` vertices.
extern "C" __global__ void survey_cores(const Offset* offsets, const int* neighbors, int vertices,
                                        int group_size, int step, u64* saved) {
  const int stride = group_size / (blockDim.x / 32);
  const int u = vertices - 1 - blockIdx.x * group_size - threadIdx.x / 32 * stride - stride / 2;
  if (u < 0) return;
  const Row row = row_of(offsets, neighbors, u);
  const u64 inside = row.size - row.count_below(vertices - (lane() + 1) * step);
  atomicAdd(saved + blockIdx.x * 32 + lane(), inside * (inside - 1) / 2 * stride);
}

// Writes where each packed row is, and the marks of the chunks and, if asked, of the edges.
// `firsts`, if given, says the same in half the room, of rows without hubs: see pivot.cu.
extern "C" __global__ void place_rows(const Offset* offsets, int vertices, const int* lows,
                                      const u32* starts, Span* rows, u32* firsts, int* chunk_marks,
                                      int* edge_marks) {
  const i64 u = thread_index();
  if (u >= vertices) return;
  const int low = low_chunks(lows[u]), hub = hub_chunks(offsets[u + 1] - offsets[u] - lows[u]);
  const u32 first = starts[u + 1] - low - hub;
  rows[u] = {first, (u16)low, (u16)hub};
  if (firsts) firsts[u] = first;
  if (firsts && u == vertices - 1) firsts[vertices] = starts[vertices];
  mark_row(starts, u, vertices, chunk_marks);
  if (edge_marks) mark_row(offsets, u, vertices, edge_marks);
}

// Writes the chunks, a thread each, and the vertex that each belongs to if asked.
extern "C" __global__ void pack_rows(const Offset* offsets, const int* __restrict__ neighbors,
                                     int first_hub, const int* lows, const u32* starts,
                                     const int* marks, u32 count, uint4* __restrict__ chunks,
                                     int* owners) {
  if (thread_index() >= count) return;
  const u32 chunk = thread_index();
  RowFinder<u32> finder{starts, marks};
  finder.reach(chunk);
  const Row row = row_of(offsets, neighbors, finder.row);
  const int low = lows[finder.row];
  const int past_lows = hub_chunks(row.size - low) - (int)(finder.end - chunk);
  const bool hubs = past_lows >= 0;
  const int first = hubs ? low + 8 * past_lows : 4 * (low_chunks(low) + past_lows);
  const int count_here = first < 0 ? 0 : hubs ? row.size - first : min(low - first, 4);
  u32 items[8];
#pragma unroll
  for (int k = 0; k < 8; ++k) {
    if (k < count_here) items[k] = __ldg(row.items + first + k) - (hubs ? first_hub : 0);
    else items[k] = hubs ? HUB_PADDING : PADDING;
  }
  const auto word = [&](int k) { return hubs ? __byte_perm(items[2 * k], items[2 * k + 1], 0x5410) : items[k]; };
  chunks[chunk] = make_uint4(word(0), word(1), word(2), word(3));
  if (owners) owners[chunk] = finder.row;
}

// A tile of edges (u, v) as items of bins.cuh: the bucket of each, and the span to file there.
// A span starts at a whole chunk: what it holds up to v is not in v's row, and finds nothing.
#define EDGES                                                                                      \
  const Offset *offsets, const int *neighbors, i64 edges, const int *marks, Layout layout,          \
      const int *lows, const Span *rows, u32 chunk_count

struct Filing {
  int buckets[BATCH];
  Span spans[BATCH];

  // The edges that the core takes are set in `core`, if that is given.
  __device__ Filing(EDGES, u32* core) {
    const i64 first = thread_index() * BATCH;
    int ends[BATCH];
#pragma unroll
    for (int k = 0; k < BATCH; ++k) ends[k] = __ldg(neighbors + min(first + k, edges - 1));
    RowFinder<Offset> finder{offsets, marks};
    Span whole;
    int low, band;
#pragma unroll
    for (int k = 0; k < BATCH; ++k) {
      buckets[k] = -1;
      if (first + k >= edges) continue;
      const Offset edge = first + k;
      if (finder.reach(edge)) {
        whole = rows[finder.row], low = __ldg(lows + finder.row);
        band = layout.band(chunk_count - whole.first);
      }
      const int u = finder.row, v = ends[k], next = edge + 1 - finder.begin;
      if (!layout.in_core(u, v)) {
        if (edge + 1 < finder.end) buckets[k] = layout.bucket(band, v);
      } else if (core) {
        const int column = u - layout.first_source();
        atomicOr(core + core_word(layout.core_size, v - layout.first_core(), column), 1u << column % 32);
      }
      const int low_skipped = next < low ? next / 4 : whole.low;
      const int hub_skipped = next < low ? 0 : (next - low) / 8;
      spans[k] = {whole.first + low_skipped + hub_skipped, (u16)(whole.low - low_skipped),
                  (u16)(whole.hub - hub_skipped)};
    }
  }
};

extern "C" __global__ void __launch_bounds__(THREADS, 4)
count_spans(EDGES, u32* core, int shift, int spread, Offset* sizes) {
  const Filing filing(offsets, neighbors, edges, marks, layout, lows, rows, chunk_count, core);
  count_tile(filing.buckets, {shift, spread}, sizes);
}

extern "C" __global__ void __launch_bounds__(THREADS, 2)
file_spans(EDGES, int shift, int spread, Offset* cursors, Span* out, i64 kept) {
  const Filing filing(offsets, neighbors, edges, marks, layout, lows, rows, chunk_count, nullptr);
  fill_tile(filing.buckets, filing.spans, {shift, spread}, cursors, {out, kept});
}

// Cuts the buckets into tasks, from the top down, so that the heavy ones start early. It runs
// twice: without task lists it writes each bucket's number of tasks into `places` (a block's in
// the high half, a warp's in the low), and after a running sum it writes the tasks there.
// With `by_row`, the buckets are the CSR's rows, whose last neighbours have nothing beyond them.
extern "C" __global__ void cut_tasks(const Offset* bucket_offsets, i64 buckets, Layout layout,
                                     const Span* rows, int by_row, int warp_keys, int warp_spans,
                                     int block_spans, u64* places, Task* warp_tasks,
                                     Task* block_tasks) {
  const i64 i = thread_index(), bucket = by_row ? buckets - 1 - i : i;
  if (i >= buckets) return;
  const i64 begin = bucket_offsets[bucket], count = bucket_offsets[bucket + 1] - begin - by_row;
  if (count <= 0) return;
  const int pivot = layout.pivot(i);
  const int keys = 4 * rows[pivot].low + 8 * rows[pivot].hub;
  if (!keys) return;
  const bool light = keys <= warp_keys && count <= warp_spans;
  const i64 pieces = (count + block_spans - 1) / block_spans;
  if (!warp_tasks) {
    places[i + 1] = light ? 1 : (u64)pieces << 32;
  } else if (light) {
    warp_tasks[(u32)places[i]] = {pivot, (int)count, begin};
  } else {
    for (i64 piece = 0; piece < pieces; ++piece) {
      const i64 from = count * piece / pieces, to = count * (piece + 1) / pieces;
      block_tasks[(places[i] >> 32) + piece] = {pivot, (int)(to - from), begin + from};
    }
  }
}

// Copies out one share's tasks, roughly in their order. Shares go by pivot, not by task, since the
// order of one pivot's spans differs from index to index.
extern "C" __global__ void pick_tasks(const Task* tasks, int count, int share, int shares,
                                      Task* picked, int* picked_count) {
  if (thread_index() >= count) return;
  const Task task = tasks[thread_index()];
  if (task.pivot % shares == share) picked[atomicAdd(picked_count, 1)] = task;
}
