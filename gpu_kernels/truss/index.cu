// Lists each vertex's in-edges, fills its filter, and makes a smaller graph of the edges left.
// Needs:   fewer than 2^31 edges.
// Mapping: a thread per edge, or per vertex. In-edges stand in the order that they arrive in.
// Twin:    cpu_index.py.
#include "truss/rows.cuh"
#include "truss/states.cuh"

extern "C" __global__ void count_in_edges(const int* neighbors, int edges, int* sizes, int* turns) {
  const i64 edge = thread_index();
  if (edge < edges) turns[edge] = atomicAdd(sizes + neighbors[edge], 1);
}

// An in-edge is its source and its number. `filters` may be null.
extern "C" __global__ void list_in_edges(const int* offsets, const int* neighbors,
                                         const int* sources, const int* in_offsets,
                                         const int* turns, int edges, int2* in_edges,
                                         u32* filters) {
  const i64 edge = thread_index();
  if (edge >= edges) return;
  const int low = sources[edge], high = neighbors[edge];
  in_edges[in_offsets[high] + turns[edge]] = make_int2(low, edge);
  if (!filters) return;
  const auto note = [&](int vertex, int neighbor) {
    const Around around(offsets, in_offsets, vertex);
    const u32 word = around.filter_first + filter_word(neighbor, around.filter_size);
    atomicOr(filters + word, filter_bits(neighbor));
  };
  note(low, high), note(high, low);
}

// Before peeling, an edge in no triangle is gone already.
extern "C" __global__ void start_states(const int* supports, int edges, State* states,
                                        int* trusses) {
  const i64 edge = thread_index();
  if (edge >= edges) return;
  states[edge] = {supports[edge], supports[edge] ? NEVER : -1};
  trusses[edge] = 2;
}

extern "C" __global__ void mark_left(const State* states, int edges, int round, int* marks) {
  const i64 edge = thread_index();
  if (edge < edges) marks[edge] = states[edge].round >= round;
}

// `before` counts the edges left before each. Null `numbers` are the edges' own.
extern "C" __global__ void move_left(const int* before, const int* neighbors, const int* sources,
                                     const State* states, const int* numbers, int edges,
                                     int* new_neighbors, int* new_sources, State* new_states,
                                     int* new_numbers) {
  const i64 edge = thread_index();
  if (edge >= edges || before[edge] == before[edge + 1]) return;
  const int to = before[edge];
  new_neighbors[to] = neighbors[edge];
  new_sources[to] = sources[edge];
  new_states[to] = {states[edge].support, NEVER};
  new_numbers[to] = numbers ? numbers[edge] : edge;
}

extern "C" __global__ void move_offsets(const int* before, const int* offsets, int vertices,
                                        int* new_offsets) {
  if (thread_index() <= vertices) new_offsets[thread_index()] = before[offsets[thread_index()]];
}
