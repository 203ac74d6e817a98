// Reads the groups out of the links: how many each level has, and one level's members.
// Needs:   the links of triangles.cu.
// Mapping: a thread per edge. A hash set of (group, vertex) finds the distinct members.
// Twin:    cpu.py, which gives exactly the same groups in the same order.
#include "truss/links.cuh"
#include "truss/rows.cuh"

constexpr int SHARED_LEVELS = 1024;
constexpr u64 FREE = ~0ull;

// Counts the edges of each level in `tallies[2 * level]`, and the links in the cell after it.
extern "C" __global__ void tally_levels(const u64* links, int edges, int* tallies) {
  __shared__ int own[2 * SHARED_LEVELS];
  for (int i = threadIdx.x; i < 2 * SHARED_LEVELS; i += blockDim.x) own[i] = 0;
  __syncthreads();
  const auto count = [&](int i) {
    if (i < 2 * SHARED_LEVELS) atomicAdd(own + i, 1); else atomicAdd(tallies + i, 1);
  };
  for (i64 edge = thread_index(); edge < edges; edge += thread_count()) {
    const Link link{links[edge]};
    count(2 * link.own()), count(2 * link.level() + 1);
  }
  __syncthreads();
  for (int i = threadIdx.x; i < 2 * SHARED_LEVELS; i += blockDim.x) {
    if (own[i]) atomicAdd(tallies + i, own[i]);
  }
}

// The next position from a counter, for each lane that `wants` one.
__device__ inline int take_turn(int* counter, bool wants) {
  const u32 lanes = __ballot_sync(ALL_LANES, wants);
  int first = 0;
  if (lanes && lane() == 0) first = atomicAdd(counter, __popc(lanes));
  return __shfl_sync(ALL_LANES, first, 0) + __popc(lanes & lanes_below());
}

// Gives each group's eldest edge a label, in any order, and all other edges -1.
extern "C" __global__ void label_eldest(const u64* links, int edges, int level, int* counter,
                                        int* labels) {
  const i64 edge = thread_index();
  const Link link{edge < edges ? links[edge] : 0};
  const bool first = link.own() >= level && link.level() < level;
  const int label = take_turn(counter, first);
  if (edge < edges) labels[edge] = first ? label : -1;
}

// Groups are sorted by two keys, which both start as FREE: `firsts` has a group's first edge by
// its ends' `places`, and `sizes` has its vertices and edges taken from the high and low halves.
extern "C" __global__ void gather_members(u64* links, const int* sources, const int* neighbors,
                                          const i64* places, int edges, int level, int* labels,
                                          u64* firsts, u64* sizes, u64* set, int* degrees,
                                          u32 slots) {
  const i64 edge = thread_index();
  int label = -1;
  u32 added[2] = {};
  if (edge < edges && Link{links[edge]}.own() >= level) {
    const int root = eldest(links, Node(links, edge), level).edge;
    label = labels[root];
    if (root != edge) labels[edge] = label;
    u64 ends[2] = {(u64)sources[edge], (u64)neighbors[edge]};
#pragma unroll
    for (int k = 0; k < 2; ++k) {
      if (places) ends[k] = places[ends[k]];
      const u64 member = (u64)label << 32 | ends[k];
      u32 slot = __umulhi((member ^ member >> 29) * 0x9E3779B97F4A7C15ull >> 32, slots);
      for (;; slot = slot + 1 == slots ? 0 : slot + 1) {
        u64 held = set[slot];
        if (held == FREE) added[k] = (held = atomicCAS(set + slot, FREE, member)) == FREE;
        if (added[k] || held == member) break;
      }
      atomicAdd(degrees + slot, 1);
    }
    const u64 key = ends[0] < ends[1] ? ends[0] << 32 | ends[1] : ends[1] << 32 | ends[0];
    if (key < firsts[label]) atomicMin(firsts + label, key);
  }
  // One group may have most of the edges, so a warp adds up its own first.
  const u32 alike = __match_any_sync(ALL_LANES, label);
  const u64 vertices = __popc(__ballot_sync(ALL_LANES, added[0]) & alike) +
                       __popc(__ballot_sync(ALL_LANES, added[1]) & alike);
  if (label >= 0 && !(alike & lanes_below())) {
    atomicAdd(sizes + label, -(vertices << 32 | __popc(alike)));
  }
}

// Lists the set's members in any order, with their groups' final numbers in place of the labels.
// Also counts the groups of the vertex at each place.
extern "C" __global__ void list_members(const u64* set, const int* degrees, u32 slots,
                                        const i64* numbers, int* counter, u64* members,
                                        int* member_degrees, int* memberships) {
  const u64 member = thread_index() < slots ? set[thread_index()] : FREE;
  const int i = take_turn(counter, member != FREE);
  if (member == FREE) return;
  members[i] = (u64)numbers[member >> 32] << 32 | (u32)member;
  member_degrees[i] = degrees[thread_index()];
  atomicAdd(memberships + (u32)member, 1);
}

// `by_place` has the vertex at each place; without it, places are vertices. Sorting by
// `bridge_keys` puts first the members whose vertices are in most groups.
extern "C" __global__ void arrange_members(const u64* members, const int* member_degrees,
                                           const i64* order, const i64* by_place,
                                           const int* memberships, int count, int* vertices,
                                           int* degrees, u64* bridge_keys, int* bridge_count) {
  const i64 i = thread_index();
  const u32 place = i < count ? members[order[i]] : 0;
  take_turn(bridge_count, i < count && memberships[place] > 1);
  if (i >= count) return;
  vertices[i] = by_place ? by_place[place] : place;
  degrees[i] = member_degrees[order[i]];
  bridge_keys[i] = (u64)~memberships[place] << 32 | place;
}

// The group of the edge between each pair of vertices, or -1.
extern "C" __global__ void find_groups(const int* offsets, const int* neighbors, const int* labels,
                                       const i64* numbers, const int2* pairs, int count,
                                       int* groups) {
  const i64 i = thread_index();
  if (i >= count) return;
  const int low = min(pairs[i].x, pairs[i].y), high = max(pairs[i].x, pairs[i].y);
  const int edge = find_edge(neighbors, offsets[low], offsets[low + 1] - offsets[low], high);
  groups[i] = edge == NO_EDGE || labels[edge] < 0 ? -1 : numbers[labels[edge]];
}
