// Three kernels that count triangles straight from the CSR, by intersecting sorted rows.
// Needs:   rows sorted and free of repeats, each edge in the row of its lower end.
// Shares:  blocks of work are dealt round-robin to `shares` callers.
// Twin:    cpu.py, which gives exactly the same counts.
#include "rows.cuh"
#include "triangles/tally.cuh"

// The first item and the stride of a loop in which `lanes` threads take one item.
struct Deal {
  i64 first, stride;

  __device__ Deal(int lanes, int share, int shares)
      : first((((i64)blockIdx.x * shares + share) * blockDim.x + threadIdx.x) / lanes),
        stride(thread_count() * shares / lanes) {}
};

// For an edge (u, v): the rest of u's row and all of v's, the shorter one first.
struct Lists {
  Row shorter, longer;

  __device__ Lists(Row a, Row b) : shorter(a.size < b.size ? a : b), longer(a.size < b.size ? b : a) {}
};

__device__ inline Lists lists_of(const Offset* offsets, const int* neighbors, i64 edge, int u) {
  const Row rest{neighbors + edge + 1, (int)(offsets[u + 1] - edge - 1)};
  return {rest, row_of(offsets, neighbors, neighbors[edge])};
}

// One thread's intersection: a merge, or binary searches where one list is far longer.
__device__ inline u32 intersect(Lists lists, u64* tallies) {
  const auto [shorter, longer] = lists;
  const bool search = longer.size / 8 > shorter.size;
  u32 found = 0;
  for (int i = 0, j = 0; i < shorter.size && j < longer.size;) {
    const int w = shorter[i];
    if (search && (j += longer.from(j).count_below(w)) == longer.size) break;
    const int other = longer[j];
    if (PER_VERTEX && w == other) credit(tallies, w, 1);
    found += w == other;
    i += w <= other;
    j += other <= w;
  }
  return found;
}

// After TriCore (Hu, Liu and Huang, SC 2018): a warp per edge. The lanes stride over the shorter
// list, so their loads coalesce, and each searches the longer one. The top five levels of that
// search, 32 evenly spaced items, are in shared memory.
extern "C" __global__ void __launch_bounds__(1024)
count_tricore(const Offset* offsets, const int* neighbors, const int* sources, i64 edges,
              int share, int shares, u64* tallies) {
  __shared__ int all_tops[1024];
  int* tops = all_tops + threadIdx.x / 32 * 32;
  const Deal deal(32, share, shares);
  u64 total = 0;
  for (i64 edge = deal.first; edge < edges; edge += deal.stride) {
    const auto [shorter, longer] = lists_of(offsets, neighbors, edge, sources[edge]);
    if (!shorter.size) continue;
    const auto start = [size = (i64)longer.size](int top) { return (int)(size * top / 32); };
    __syncwarp();
    tops[lane()] = longer[start(lane())];
    __syncwarp();
    u32 found = 0;
    for (int i = lane(); i < shorter.size; i += 32) {
      const int w = shorter[i];
      int top = 0;
      for (int step = 16; step; step /= 2) top += tops[top + step] <= w ? step : 0;
      const Row below{longer.items + start(top), start(top + 1) - start(top)};
      const bool hit = tops[top] == w || (below.size > 1 && below.from(1).contains(w));
      if (PER_VERTEX) credit(tallies, w, hit);
      found += hit;
    }
    total += found;
    if (PER_VERTEX) {
      found = warp_sum(found);
      if (lane() < 2) credit(tallies, lane() ? neighbors[edge] : sources[edge], found);
    }
  }
  if (!PER_VERTEX) add_to_total(tallies, total);
}

// A thread per edge, for short rows.
extern "C" __global__ void __launch_bounds__(1024)
count_edge(const Offset* offsets, const int* neighbors, const int* sources, i64 edges, int share,
           int shares, u64* tallies) {
  const Deal deal(1, share, shares);
  u64 total = 0;
  for (i64 edge = deal.first; edge < edges; edge += deal.stride) {
    const u32 found = intersect(lists_of(offsets, neighbors, edge, sources[edge]), tallies);
    if (PER_VERTEX) credit(tallies, sources[edge], found), credit(tallies, neighbors[edge], found);
    total += found;
  }
  if (!PER_VERTEX) add_to_total(tallies, total);
}

constexpr int TINY = 4;

// A row of up to TINY items is held in registers, and its neighbours' rows are read side by side:
// on a mesh the time goes into waiting for loads, not into comparing.
__device__ inline u32 count_tiny_row(const Offset* offsets, const int* neighbors, Row row,
                                     u64* tallies) {
  int items[TINY];
  Row others[TINY - 1];
  int longest = 0;
#pragma unroll
  for (int i = 0; i < TINY; ++i) items[i] = i < row.size ? row[i] : -1;
#pragma unroll
  for (int i = 0; i < TINY - 1; ++i) {
    others[i] = i + 1 < row.size ? row_of(offsets, neighbors, items[i]) : Row{nullptr, 0};
    longest = max(longest, others[i].size);
  }
  u32 found = 0;
  for (int first = 0; first < longest; first += TINY) {
#pragma unroll
    for (int i = 0; i < TINY - 1; ++i) {
#pragma unroll
      for (int k = 0; k < TINY; ++k) {
        const int w = first + k < others[i].size ? others[i][first + k] : -2;
        bool hit = false;
#pragma unroll
        for (int j = i + 1; j < TINY; ++j) hit |= w == items[j];
        if (PER_VERTEX) credit(tallies, items[i], hit), credit(tallies, w, hit);
        found += hit;
      }
    }
  }
  return found;
}

// A thread per vertex, for meshes and roads. It needs no index.
extern "C" __global__ void __launch_bounds__(1024, 2)
count_vertex(const Offset* __restrict__ offsets, const int* __restrict__ neighbors, const int*,
             i64 vertices, int share, int shares, u64* tallies) {
  const Deal deal(1, share, shares);
  u64 total = 0;
  for (i64 u = deal.first; u < vertices; u += deal.stride) {
    const Row row = row_of(offsets, neighbors, u);
    u64 at_u = 0;
    if (row.size <= TINY) {
      at_u = count_tiny_row(offsets, neighbors, row, tallies);
    } else {
      for (int i = 0; i + 1 < row.size; ++i) {
        const u32 found = intersect({row.from(i + 1), row_of(offsets, neighbors, row[i])}, tallies);
        if (PER_VERTEX) credit(tallies, row[i], found);
        at_u += found;
      }
    }
    if (PER_VERTEX) credit(tallies, u, at_u);
    total += at_u;
  }
  if (!PER_VERTEX) add_to_total(tallies, total);
}
