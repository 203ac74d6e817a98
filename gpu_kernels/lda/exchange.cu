// Moves a phase's changes round a team of GPUs. Each packs its own into a message for every worker,
// sums the messages that it gets, and applies everyone's sums. Row r is worker r % workers's to sum.
// A message: for each of its `rows`, a span (first entry << 14 | entries); then the entries, each a
//            change << 14 | its topic. A span of `width` entries is the plain row instead.
// Needs:     `senders`, the addresses of a message from each worker, which may be on other GPUs.
// Mapping:   a warp per row. The order of entries is left to the atomics, as they are only added up.
#include "lda/cells.cuh"

constexpr int LOW_BITS = 14, LOW = (1 << LOW_BITS) - 1;
constexpr unsigned HALF = 1u << (31 - LOW_BITS);  // an entry holds a change of less than this

extern __shared__ int4 shared[];

// Writes `quads` as a message's `row`, and leaves them at 0. `used` counts the message's entries.
__device__ inline void pack_row(int4* quads, int width, u64* message, int rows, int row, u64* used) {
  int mine = 0;
  unsigned sizes = 0;
#pragma unroll 8
  for (int q = lane(); q < width / 4; q += 32) {
    const int4 four = quads[q];
    mine += filled(four);
    sizes |= (four.x + HALF) | (four.y + HALF) | (four.z + HALF) | (four.w + HALF);
  }
  const int through = warp_running_sum(mine), cells = __shfl_sync(ALL_LANES, through, 31);
  const int entries = __any_sync(ALL_LANES, sizes >= 2 * HALF) ? width : cells;
  u64 first = 0;
  if (lane() == 0) {
    if (entries) first = atomicAdd(used, u64(entries));
    message[row] = first << LOW_BITS | entries;
  }
  int* out = reinterpret_cast<int*>(message + rows) + __shfl_sync(ALL_LANES, first, 0);
  const bool plain = entries == width;
  if (!mine && !plain) return;
  int at = through - mine;
#pragma unroll 4
  for (int q = lane(); q < width / 4; q += 32) {
    const int4 four = quads[q];
    if (!filled(four) && !plain) continue;
    quads[q] = make_int4(0, 0, 0, 0);
    const int found[4] = {four.x, four.y, four.z, four.w};
#pragma unroll
    for (int i = 0; i < 4; ++i)
      if (plain) out[4 * q + i] = found[i];
      else if (found[i]) out[at++] = unsigned(found[i]) << LOW_BITS | (4 * q + i);
  }
}

// Calls `visit(topic, change)` for the row of a message that has this span.
template <class Visit>
__device__ inline void for_each_change(const u64* message, int rows, u64 span, int width, Visit visit) {
  const int* in = reinterpret_cast<const int*>(message + rows) + (span >> LOW_BITS);
  const int entries = span & LOW;
#pragma unroll 4
  for (int i = lane(); i < entries; i += 32) {
    const int entry = __ldg(in + i);
    visit(entries == width ? i : entry & LOW, entries == width ? entry : entry >> LOW_BITS);
  }
}

// `changes` has `rows` for each worker, and is left at 0. The messages stand `pitch` apart.
extern "C" __global__ void pack_changes(int4* changes, int workers, int rows, int width, u64* messages, i64 pitch,
                                        u64* used) {
  for (int r = thread_index() / 32; r < rows * workers; r += thread_count() / 32) {
    const int part = r % workers;
    pack_row(changes + i64(r) * (width / 4), width, messages + part * pitch, rows, r / workers, used + part);
  }
}

// Shared: a row for each warp.
extern "C" __global__ void sum_changes(const u64* const* senders, int workers, int rows, int width, u64* message,
                                       u64* used) {
  int4* sums = shared + threadIdx.x / 32 * (width / 4);
  for (int q = lane(); q < width / 4; q += 32) sums[q] = make_int4(0, 0, 0, 0);
  for (int row = thread_index() / 32; row < rows; row += thread_count() / 32) {
    __syncwarp();
    for (int first = 0; first < workers; first += 32) {
      const u64 span = first + lane() < workers ? __ldg(senders[first + lane()] + row) : 0;
      for (int s = first; s < min(first + 32, workers); ++s)
        for_each_change(senders[s], rows, __shfl_sync(ALL_LANES, span, s - first), width,
                        [&](int k, int change) { atomicAdd(&sums->x + k, change); });
    }
    __syncwarp();
    pack_row(sums, width, message, rows, row, used);
  }
}

// Row r goes into word 2r + phase. No two threads meet in a cell, but an atomic add does not wait
// for the cell to be read. Shared: `width` sums.
extern "C" __global__ void apply_sums(const u64* const* senders, int workers, int rows, int width, int phase,
                                      int* counts, u64* totals) {
  int* sums = &shared->x;
  for (int k = threadIdx.x; k < width; k += blockDim.x) sums[k] = 0;
  __syncthreads();
  const int stride = thread_count() / 32, end = rows * workers;
  const auto span_of = [&](int r) { return r < end ? __ldg(senders[r % workers] + r / workers) : 0; };
  u64 next = span_of(thread_index() / 32);
  for (int r = thread_index() / 32; r < end; r += stride) {
    const u64 span = next;
    next = span_of(r + stride);
    int* word = counts + (2LL * r + phase) * width;
    for_each_change(senders[r % workers], rows, span, width,
                    [&](int k, int change) { atomicAdd(word + k, change), atomicAdd(sums + k, change); });
  }
  __syncthreads();
  for (int k = threadIdx.x; k < width; k += blockDim.x)
    if (sums[k]) atomicAdd(&totals[k], static_cast<u64>(i64(sums[k])));
}
