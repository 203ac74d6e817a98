// Visits every triangle once, with the numbers of its three edges: to count each edge's
// triangles, and to join the edges into groups.
//
// As in triangles/pivot.cu, the pivot is the middle vertex v of u < v < w, and only the part of
// row u beyond v streams past it. Here a hit must give its position, so row v is searched; it
// stays in L1, since a pivot's in-edges stand together.
// Needs:   the in-edges of index.cu.
// Mapping: a warp takes 32 in-edges, the top pivots' first, and lays their spans end to end.
// Tuned:   DEPTH, the searches that a lane has in flight.
// Twin:    cpu_triangles.py, which gives exactly the same counts and groups.
#include "truss/links.cuh"
#include "truss/rows.cuh"

constexpr int WARPS = 4;

// Calls `visit(uv, uw, vw)` for the triangles on each in-edge uv that is `wanted`. Then
// `done(uv, triangles)`, if it had any.
template <class Wanted, class Visit, class Done>
__device__ inline void each_triangle(const int* offsets, const int* neighbors, const int2* in_edges,
                                     int edges, Wanted wanted, Visit visit, Done done) {
  __shared__ int4 all_spans[WARPS][32];  // uv, what turns an item into uw, and row v
  int4* spans = all_spans[warp_in_block()];
  const i64 turn = edges - 1 - thread_index();
  int uv = 0, size = 0, row_first = 0, row_size = 0;
  if (turn >= 0) {
    const int2 in_edge = in_edges[turn];
    uv = in_edge.y, size = offsets[in_edge.x + 1] - uv - 1;
    if (size && wanted(uv)) {
      const int v = neighbors[uv];
      row_first = offsets[v], row_size = offsets[v + 1] - row_first;
    }
    if (!row_size) size = 0;
  }
  const Runs runs(size);
  if (size) spans[runs.place] = make_int4(uv, uv + 1 - runs.start, row_first, row_size);
  __syncwarp();

  int found = 0;
  for (int base = 0; base < runs.total; base += 32 * DEPTH) {
    int first[DEPTH], uw[DEPTH], w[DEPTH], vw[DEPTH], left[DEPTH], most = 0;
#pragma unroll
    for (int k = 0; k < DEPTH; ++k) {
      const int window = base + 32 * k, item = window + lane();
      const int4 span = spans[runs.place_at(window)];
      const bool real = item < runs.total;
      first[k] = span.x, uw[k] = span.y + (real ? item : 0), vw[k] = span.z, left[k] = span.w;
      w[k] = real ? __ldcs(neighbors + uw[k]) : -1;
      most = max(most, left[k]);
    }
    for (; most > 1; most -= most / 2) {  // the searches go in step, so that their loads overlap
#pragma unroll
      for (int k = 0; k < DEPTH; ++k) {
        const int half = (u32)left[k] / 2;
        if (__ldg(neighbors + vw[k] + half) <= w[k]) vw[k] += half;
        left[k] -= half;
      }
    }
#pragma unroll
    for (int k = 0; k < DEPTH; ++k) {
      const bool hit = __ldg(neighbors + vw[k]) == w[k];
      if (hit) visit(first[k], uw[k], vw[k]);
      found += __popc(__ballot_sync(ALL_LANES, hit) & runs.lanes_at(base + 32 * k));
    }
  }
  if (found) done(uv, found);
}

extern "C" __global__ void __launch_bounds__(32 * WARPS)
count_supports(const int* offsets, const int* neighbors, const int2* in_edges, int edges,
               int* supports) {
  each_triangle(
      offsets, neighbors, in_edges, edges, [](int) { return true; },
      [&](int, int uw, int vw) { atomicAdd(supports + uw, 1), atomicAdd(supports + vw, 1); },
      [&](int uv, int triangles) { atomicAdd(supports + uv, triangles); });
}

extern "C" __global__ void start_links(const int* trusses, int edges, u64* links) {
  const i64 edge = thread_index();
  if (edge < edges) links[edge] = Link::of(trusses[edge] - 2, 0, edge).bits;
}

// A triangle joins its edges up to the lowest of their levels. Levels below `least` are left out.
extern "C" __global__ void __launch_bounds__(32 * WARPS)
link_edges(const int* offsets, const int* neighbors, const int2* in_edges, int edges, int least,
           u64* links) {
  each_triangle(
      offsets, neighbors, in_edges, edges, [&](int uv) { return Link{links[uv]}.own() >= least; },
      [&](int uv, int uw, int vw) {
        const Node a(links, uv), b(links, uw), c(links, vw);
        const int level = min(a.link.own(), min(b.link.own(), c.link.own()));
        if (level >= least) join(links, b, c, level), join(links, a, c, level);
      },
      [](int, int) {});
}
