// Peels edges level by level, in rounds, until `enough` are gone. The host takes no part.
//
// A round takes the edges with at most `level` triangles left, and takes each of their triangles
// from its other edges. To find them, the neighbours of the end that has fewer are tried in the
// other end's Bloom filter. The few that pass wait until a warp has 32, and are then looked up.
// Needs:   a cooperative launch, since blocks wait for each other; a zeroed `control`.
// Mapping: a warp takes up to 32 edges and lays their neighbours end to end. In a small round,
//          several warps share an edge, because then the longest row sets the round's time.
// Tuned:   BLOCK_SIZE, BLOCKS on a multiprocessor, TASKS a warp and round, and DEPTH.
// Twin:    cpu_peeling.py, which gives exactly the same trusses.
#include "truss/rows.cuh"
#include "truss/states.cuh"

constexpr int WARPS = BLOCK_SIZE / 32, MOST_PARTS = 64;

struct Control {
  int level, round, gone;  // where a launch stopped
  u32 arrived;
  // A step writes one of three, while the last is read and the next is cleared.
  int queued[3];
  int nearest[3];  // NEVER less the least support above the level
};

struct Rows {
  const int *offsets, *neighbors, *sources, *in_offsets;
  const int2* in_edges;
  const u32* filters;
};

struct __align__(16) Walk {  // over the neighbours of one end of an edge
  int out_shift, in_shift, out_end;  // items before `out_end` are in its row; the rest are in-edges
  int edge, other_end;
  u32 filter_first, filter_size;
};

struct __align__(16) Wedge {  // a triangle, if there is an edge between `end` and `apex`
  int edge, side, end, apex;
};

struct WarpMemory {
  Walk walks[32];
  Wedge wedges[64];
  int doomed[64];
};

struct Peeler {
  Rows rows;
  State* states;
  WarpMemory& memory;
  int* queue_end;  // where this step's edges go
  int* queued;
  int level, round;
  int wedges = 0, doomed = 0;

  // Edges join the queue 32 at a time, since all warps share its counter.
  __device__ void flush(int count) {
    __syncwarp();
    int first = 0;
    if (lane() == 0) first = atomicAdd(queued, count);
    first = __shfl_sync(ALL_LANES, first, 0), doomed -= count;
    if (lane() < count) queue_end[first + lane()] = memory.doomed[doomed + lane()];
    __syncwarp();
  }

  __device__ void doom(bool really, int edge, int when) {
    const u32 lanes = __ballot_sync(ALL_LANES, really);
    if (really) {
      states[edge].round = when;
      memory.doomed[doomed + __popc(lanes & lanes_below())] = edge;
    }
    if ((doomed += __popc(lanes)) >= 32) flush(32);
  }

  // Queues the edges that this level starts with. Returns the least support among the others.
  __device__ int scan(int edges) {
    int least = NEVER;
    for (i64 base = (thread_index() - lane()) * DEPTH; base < edges; base += thread_count() * DEPTH) {
      int2 seen[DEPTH];
#pragma unroll
      for (int k = 0; k < DEPTH; ++k) {
        const i64 edge = base + 32 * k + lane();
        seen[k] = edge < edges ? __ldcg((const int2*)states + edge) : make_int2(0, 0);
      }
#pragma unroll
      for (int k = 0; k < DEPTH; ++k) {
        const int support = seen[k].y == NEVER ? seen[k].x : NEVER;
        if (support > level) least = min(least, support);
        doom(support <= level, base + 32 * k + lane(), round);
      }
    }
    return least;
  }

  __device__ void close_wedges(int count) {
    __syncwarp();
    wedges -= count;
    int side = NO_EDGE, far = NO_EDGE;
    bool take_side = false, take_far = false;
    if (lane() < count) {
      const Wedge wedge = memory.wedges[wedges + lane()];
      const int low = min(wedge.end, wedge.apex), high = max(wedge.end, wedge.apex);
      const int first = __ldg(rows.offsets + low), size = __ldg(rows.offsets + low + 1) - first;
      const int side_round = __ldcg(&states[side = wedge.side].round);
      // Of a triangle's edges that go in one round, the one with the lowest number takes it.
      if (side_round > round || (side_round == round && wedge.edge < side)) {
        far = find_edge(rows.neighbors, first, size, high);
      }
      if (far != NO_EDGE) {
        const int far_round = __ldcg(&states[far].round);
        take_far = far_round > round;
        take_side = side_round > round && (take_far || (far_round == round && wedge.edge < far));
      }
    }
    const int side_had = take_side ? atomicSub(&states[side].support, 1) : 0;
    const int far_had = take_far ? atomicSub(&states[far].support, 1) : 0;
    doom(side_had == level + 1, side, round + 1);
    doom(far_had == level + 1, far, round + 1);
    __syncwarp();
  }

  // Takes one of `parts` of the triangles on each lane's edge, which may be NO_EDGE.
  __device__ void take_triangles(int edge, int part, int parts) {
    Walk walk;
    int size = 0;
    if (edge != NO_EDGE) {
      const int low = __ldg(rows.sources + edge), high = __ldg(rows.neighbors + edge);
      const int support = __ldcg(&states[edge].support);
      const Around a(rows.offsets, rows.in_offsets, low), b(rows.offsets, rows.in_offsets, high);
      const bool from_low = a.degree() <= b.degree();
      const Around near = from_low ? a : b, far = from_low ? b : a;
      walk = {near.out_first, near.in_first - near.out_size, near.out_size, edge,
              from_low ? high : low, far.filter_first, far.filter_size};
      if (support) size = near.degree();
    }
    const Runs runs(size);
    __syncwarp();
    if (size) {
      walk.out_shift -= runs.start, walk.in_shift -= runs.start, walk.out_end += runs.start;
      memory.walks[runs.place] = walk;
    }
    __syncwarp();

    for (i64 base = 32 * part; base < runs.total; base += 32 * DEPTH * parts) {
      int place[DEPTH];
      int2 next[DEPTH];  // a neighbour, and the edge to it
      u32 words[DEPTH];
#pragma unroll
      for (int k = 0; k < DEPTH; ++k) {
        const int window = base + 32 * k * parts, item = window + lane();
        const Walk& own = memory.walks[place[k] = runs.place_at(window)];
        next[k] = make_int2(0, NO_EDGE);
        if (item < own.out_end) {
          next[k] = make_int2(__ldg(rows.neighbors + (own.out_shift + item)), own.out_shift + item);
        } else if (item < runs.total) {
          next[k] = __ldg(rows.in_edges + (own.in_shift + item));
        }
      }
#pragma unroll
      for (int k = 0; k < DEPTH; ++k) {
        const Walk& own = memory.walks[place[k]];
        const u32 word = own.filter_first + filter_word(next[k].x, own.filter_size);
        words[k] = next[k].y == NO_EDGE ? 0 : __ldg(rows.filters + word);
      }
#pragma unroll
      for (int k = 0; k < DEPTH; ++k) {
        const bool passes = !(filter_bits(next[k].x) & ~words[k]);
        const u32 lanes = __ballot_sync(ALL_LANES, passes);
        if (passes) {
          const Walk& own = memory.walks[place[k]];
          const int slot = wedges + __popc(lanes & lanes_below());
          memory.wedges[slot] = {own.edge, next[k].y, own.other_end, next[k].x};
        }
        if ((wedges += __popc(lanes)) >= 32) close_wedges(32);
      }
    }
  }

  __device__ void finish() {
    if (wedges) close_wedges(wedges);
    if (doomed) flush(doomed);
  }
};

// The barrier after a step. The counter only rises, and may wrap.
__device__ inline void wait_for_grid(Control* control, u32 steps) {
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    atomicAdd(&control->arrived, 1);
    while ((int)(*(volatile u32*)&control->arrived - steps * gridDim.x) < 0) {}
    __threadfence();
  }
}

// `numbers` are the edges' positions in `trusses`. A warp may take `most_batch` edges at once.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE, BLOCKS)
peel(const int* offsets, const int* neighbors, const int* sources, const int* in_offsets,
     const int2* in_edges, const u32* filters, State* states, const int* numbers, int edges,
     int level, int enough, int most_batch, int* queue, Control* control, int* trusses) {
  __shared__ WarpMemory memories[WARPS];
  __shared__ int turns, queued, nearest;
  const Rows rows{offsets, neighbors, sources, in_offsets, in_edges, filters};
  const int wanted_tasks = TASKS * WARPS * gridDim.x;
  int gone = 0, going = 0, round = 0;  // the queue has the edges that are gone, then those going
  if (threadIdx.x == 0) turns = 0;
  __syncthreads();

  for (u32 step = 0, slot = 0; gone < enough; ++step, slot = (slot + 1) % 3) {
    if (thread_index() == 0) control->queued[(slot + 1) % 3] = control->nearest[(slot + 1) % 3] = 0;
    Peeler peeler{rows, states, memories[warp_in_block()], queue + gone + going,
                  control->queued + slot, level, round};
    if (going) {
      const int batch = min(max(going / wanted_tasks, 1), most_batch);
      const int parts = min(max(wanted_tasks / going, 1), MOST_PARTS);
      const int batches = (going - 1) / batch + 1;
      while (true) {  // blocks take every so many tasks, and a block's warps the next of those
        int task = 0;
        if (lane() == 0) task = atomicAdd(&turns, 1);
        task = __shfl_sync(ALL_LANES, task, 0) * gridDim.x + blockIdx.x;
        if (task >= batches * parts) break;
        const int part = task / batches, i = task % batches * batch + lane();
        const int edge = lane() < batch && i < going ? __ldcg(queue + gone + i) : NO_EDGE;
        if (edge != NO_EDGE && part == 0) trusses[__ldg(numbers + edge)] = level + 2;
        if (gone + going < edges) peeler.take_triangles(edge, part, parts);
      }
    } else {
      int least = peeler.scan(edges);
      for (int by = 16; by; by /= 2) least = min(least, __shfl_xor_sync(ALL_LANES, least, by));
      int* shared_nearest = control->nearest + slot;
      if (lane() == 0 && NEVER - least > __ldcg(shared_nearest)) {
        atomicMax(shared_nearest, NEVER - least);
      }
    }
    peeler.finish();

    wait_for_grid(control, step + 1);
    if (threadIdx.x == 0) {
      turns = 0;
      queued = __ldcg(control->queued + slot), nearest = __ldcg(control->nearest + slot);
    }
    __syncthreads();
    if (going) ++round;
    gone += going;
    if (!queued && gone < edges) level = going ? level + 1 : NEVER - nearest;
    going = queued;
  }
  if (thread_index() == 0) control->level = level, control->round = round, control->gone = gone;
}
