// Visits documents with their topics counted in shared memory.
// Mapping: a team per document: a warp; part of one where documents are short; or the whole block
//          where a warp's counts would leave too few warps room, or the document is long.
//          Shared: width + 4 counts for each team.
#include "lda/layout.cuh"

// The documents that a launch takes: those in `chosen`, or else all of up to `longest` tokens.
#define DOCUMENTS                                                                                  \
  const Document *__restrict__ documents, const int *__restrict__ chosen, int n, unsigned longest, \
      unsigned team_size

struct Team {
  unsigned size, rank, number;  // its threads, this one among them, and its place in the block

  __device__ explicit Team(unsigned size)
      : size(size), rank(threadIdx.x & (size - 1)), number(threadIdx.x >> (__ffs(size) - 1)) {}

  __device__ void sync() const {
    if (size > 32) __syncthreads();
    else if (size == 32) __syncwarp();
    else __syncwarp(((1u << size) - 1) << (lane() - rank));
  }

  __device__ void clear(int* counts, int width) const {
#pragma unroll 1
    for (int q = rank; q < width / 4; q += size) reinterpret_cast<int4*>(counts)[q] = make_int4(0, 0, 0, 0);
  }
};

// Reads eight slots at a time. Those that hold no token add to `counts[width]`, which means nothing.
__device__ inline void count_topics(Team team, const Document& document, const Topic* slots, int* counts) {
  const unsigned last = (document.start + document.length - 1) / 8;
#pragma unroll 1
  for (unsigned eight = document.start / 8 + team.rank; eight <= last; eight += team.size) {
    const uint4 topics = reinterpret_cast<const uint4*>(slots)[eight];
    const unsigned pairs[4] = {topics.x, topics.y, topics.z, topics.w};
#pragma unroll
    for (const unsigned pair : pairs) atomicAdd(&counts[pair & 0xffff], 1), atomicAdd(&counts[pair >> 16], 1);
  }
}

// Calls `visit(team, document, counts)`, which must leave the counts at 0. They are not made for a
// document of up to UNCOUNTED tokens.
template <unsigned UNCOUNTED = 0, class Visit>
__device__ inline void for_each_document(DOCUMENTS, const Topic* slots, int width, Visit visit) {
  const Team team(team_size);
  const int teams = blockDim.x / team.size, first = blockIdx.x * teams + team.number, stride = gridDim.x * teams;
  if (first >= n) return;
  int* counts = reinterpret_cast<int*>(shared) + team.number * (width + 4);
  team.clear(counts, width);
  Document next = documents[chosen ? chosen[first] : first];
  for (int d = first; d < n; d += stride) {
    const Document document = next;
    if (d + stride < n) next = documents[chosen ? chosen[d + stride] : d + stride];
    if (document.length == 0 || (!chosen && document.length > longest)) continue;
    if (document.length > UNCOUNTED) {
      team.sync();
      count_topics(team, document, slots, counts);
      team.sync();
    }
    visit(team, document, counts);
  }
}
