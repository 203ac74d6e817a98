// Counts triangles by putting one vertex's row in shared memory and streaming other rows past it.
//
// With MIDDLE, the pivot is the middle vertex v of u < v < w, and the spans are the parts of its
// in-neighbours' rows beyond v, which takes several times fewer look-ups. Without it the pivot is
// u and the spans are its neighbours' whole rows, which takes no index of in-edges.
// PLAIN is that second way, with no hubs.
// Needs:   the packed rows and tasks of index.cu.
// Mapping: a warp takes a light task, and keeps the pivot's row in a hash table. A block takes a
//          heavy one, and keeps the hubs in a bitmap. A row too long for the table goes in pieces.
// Tuned:   BLOCK_SIZE.
// Twin:    cpu.py, which gives exactly the same counts.
#include "triangles/spans.cuh"
#include "triangles/table.cuh"
#include "triangles/tally.cuh"

constexpr int BITMAP_WORDS = 2048;  // a bit for each 16-bit number
constexpr int WARPS = BLOCK_SIZE / 32;
constexpr int DEPTH = PER_VERTEX ? 2 : 3;             // loads that a lane has in flight
constexpr int RESIDENT_WARPS = PER_VERTEX ? 32 : 36;  // more would spill registers
constexpr int WARP_SLOTS = 512;
constexpr int BLOCK_SLOTS = PER_VERTEX ? 4096 : BLOCK_SIZE > 128 ? 2048 : 1024;
// A block's table, then its bitmap or its counters. Light tasks share out the same memory.
constexpr int SHARED_WORDS = BLOCK_SLOTS + (PER_VERTEX ? BLOCK_SLOTS : BITMAP_WORDS);
static_assert(WARPS * WARP_SLOTS * (1 + PER_VERTEX) <= SHARED_WORDS);

__device__ inline Span as_span(uint2 bits) { return {bits.x, (u16)bits.y, (u16)(bits.y >> 16)}; }

struct Index {
  const uint4* chunks;
  const Span* rows;
  // With PLAIN: each row's first chunk. Rounded down to `alignment`, that is also the end of the
  // row before. Half as large as `rows`, it is more often in L2.
  const u32* firsts;
  int alignment;
  const Span* spans;  // with MIDDLE
  const int* owners;  // the vertex whose row each span is of; with MIDDLE, each chunk, for PER_VERTEX
  int first_hub;

  // Spans are loaded ahead, and taking one apart would wait for it: that is left to `span_of`.
  __device__ uint2 span_bits(i64 i) const {
    if (MIDDLE) return __ldcs((const uint2*)spans + i);  // read once: leave L2 to the chunks
    const int owner = __ldcs(owners + i);
    if (PLAIN) return {__ldg(firsts + owner), __ldg(firsts + owner + 1)};
    return __ldg((const uint2*)rows + owner);
  }

  __device__ Span span_of(uint2 bits) const {
    if (PLAIN) return {bits.x, (u16)((bits.y & -alignment) - bits.x), 0};
    return as_span(bits);
  }
};

// Each lane brings a run of `count` chunks. The warp lays the runs end to end and takes 32 chunks
// at a time, so that every lane has work however uneven the runs are. `probe` counts one chunk's
// hits. The lanes' results add up to all hits; with PER_VERTEX, each is that of the lane's own run.
template <class Probe>
__device__ inline u32 stream(const uint4* chunks, u32 first, int count, u32* shifts, Probe probe) {
  const u32 filled = __ballot_sync(ALL_LANES, count > 0);
  if (!filled) return 0;
  const int end = warp_running_sum(count), start = end - count;
  const int total = __shfl_sync(ALL_LANES, end, 31);
  __syncwarp();
  if (count) shifts[__popc(filled & lanes_below())] = first - start;
  __syncwarp();

  u32 found = 0;
  const u32 head = count ? start : 0x7fffffff;
  const u32* shift = shifts - 1;  // of the last run that began before this window
  for (int base = 0; base < total; base += 32 * DEPTH) {
    uint4 loaded[DEPTH];
#pragma unroll
    for (int k = 0; k < DEPTH; ++k) {
      const int window = base + 32 * k, i = window + lane();
      if (k && window >= total) break;
      const u32 heads = warp_or(__funnelshift_lc(0, 1, head - window));  // runs that begin here
      const u32 chunk = shift[__popc(heads << (31 - lane()))] + i;
      shift += __popc(heads);
      const uint4* wanted = chunks + (i < total ? chunk : 0);
      loaded[k] = PLAIN ? __ldcs(wanted) : __ldg(wanted);  // without hubs, few are read again soon
    }
#pragma unroll
    for (int k = 0; k < DEPTH; ++k) {
      const int window = base + 32 * k;
      if (k && window >= total) break;
      const u32 hits = probe(loaded[k]);
      if (!PER_VERTEX) {
        found += hits;
        continue;
      }
      const auto below = [&](int i) { return (u32)((1ull << min(max(i - window, 0), 32)) - 1); };
      const u32 mine = below(end) & ~below(start);
      for (int bit = 0; bit < 4; ++bit) {
        found += __popc(__ballot_sync(ALL_LANES, hits >> bit & 1) & mine) << bit;
      }
    }
  }
  return found;
}

__device__ inline u32 word_of(uint4 chunk, int k) {
  return k == 0 ? chunk.x : k == 1 ? chunk.y : k == 2 ? chunk.z : chunk.w;
}

template <class Hit>
__device__ inline u32 sum_words(uint4 chunk, Hit hit) {
  return hit(chunk.x) + hit(chunk.y) + hit(chunk.z) + hit(chunk.w);
}

// Shifts the bit of each of the chunk's hubs into one word, and counts those.
__device__ inline u32 hubs_in_bitmap(const int* bitmap, uint4 chunk) {
  u32 bits = 0;
#pragma unroll
  for (int k = 0; k < 8; ++k) {
    const u32 hub = word_of(chunk, k / 2) >> k % 2 * 16;  // its upper half is ignored below
    bits = __funnelshift_r(bits, __funnelshift_r(bitmap[hub / 32 % BITMAP_WORDS], 0, hub), 1);
  }
  return __popc(bits);
}

__device__ inline void fill_bitmap(int* bitmap, const uint4* chunks, int count) {
  const auto chunk_at = [&](int i) { return __ldcs(chunks + min(i, count - 1)); };
  uint4 chunk = chunk_at(threadIdx.x);
#pragma unroll
  for (int i = 0; i < BITMAP_WORDS / 4; i += BLOCK_SIZE) ((int4*)bitmap)[i + threadIdx.x] = {};
  __syncthreads();
#pragma unroll 1
  for (int i = threadIdx.x; i < count; i += BLOCK_SIZE) {
    if (i >= BLOCK_SIZE) chunk = chunk_at(i);
#pragma unroll
    for (int k = 0; k < 8; ++k) {
      const u16 hub = word_of(chunk, k / 2) >> k % 2 * 16;
      if (hub != HUB_PADDING) atomicOr(bitmap + hub / 32, 1 << hub % 32);
    }
  }
  __syncthreads();
}

// Returns this thread's part of the task's triangles. With PER_VERTEX it also credits all three
// corners: hubs then go in the table too, where each slot has a counter behind the table.
template <bool BLOCK>
__device__ inline u64 count_task(const Index& index, Task task, Table<BLOCK> table, u32* shifts,
                                 u64* tallies) {
  using Us = Team<BLOCK>;
  constexpr bool BITMAP = BLOCK && !PER_VERTEX;
  constexpr int warps = Us::size() / 32;
  const int batch = min(32, (task.count + warps - 1) / warps);  // spans per warp and turn
  const int own_first = BLOCK ? warp_in_block() * batch : 0;
  const auto span_at = [&](int first) {
    const bool real = lane() < batch && first + lane() < task.count;
    return real ? index.span_bits(task.begin + first + lane()) : uint2{};
  };
  uint2 next = span_at(own_first);  // on its way while the pivot's row is put in place

  const Span row = as_span(__ldg((const uint2*)index.rows + task.pivot));
  const uint4* own = index.chunks + row.first;
  const int low_keys = 4 * row.low, keys = low_keys + (BITMAP ? 0 : 8 * row.hub);
  int* bitmap = table.slots + table.capacity;
  int* counters = bitmap;
  if (BITMAP && row.hub) fill_bitmap(bitmap, own + row.low, row.hub);
  const auto key_at = [&](int i) {
    if (i < low_keys) return ((const int*)own)[i];
    const u16 hub = ((const u16*)(own + row.low))[i - low_keys];
    return hub == HUB_PADDING ? PADDING : index.first_hub + hub;
  };

  const auto in_table = [&](int key) -> u32 {
    if (!PER_VERTEX) return table.contains(key);
    const int slot = table.find(key);
    if (slot >= 0) atomicAdd(counters + slot, 1);
    return slot >= 0;
  };
  const auto two_hubs = [&](u32 pair) {
    return in_table(index.first_hub + (pair & 0xffff)) + in_table(index.first_hub + (pair >> 16));
  };

  u64 total = 0;
  for (int done = 0;;) {
    const int taken = keys ? table.fill(keys - done, [&](int i) { return key_at(done + i); }) : 0;
    if (PER_VERTEX) Us::set(counters, table.size(), 0), Us::sync();
    const bool seek_low = done < low_keys;
    const bool seek_hubs = BITMAP ? row.hub && done == 0 : done + taken > low_keys;
    for (int first = own_first; first < task.count; first += warps * batch) {
      const Span span = index.span_of(next);
      next = span_at(first + warps * batch);
      u32 found = 0;
      if (seek_low) {
        found += stream(index.chunks, span.first, span.low, shifts,
                        [&](uint4 chunk) { return sum_words(chunk, in_table); });
      }
      if (seek_hubs) {
        found += stream(index.chunks, span.first + span.low, span.hub, shifts,
                        [&](uint4 chunk) {
                          return BITMAP ? hubs_in_bitmap(bitmap, chunk) : sum_words(chunk, two_hubs);
                        });
      }
      if (PER_VERTEX && found) {
        credit(tallies, index.owners[MIDDLE ? span.first : task.begin + first + lane()], found);
      }
      total += found;
    }
    if (PER_VERTEX) {
      Us::sync();
      for (int slot = Us::member(); slot < table.size(); slot += Us::size()) {
        credit(tallies, table.slots[slot], counters[slot]);
      }
    }
    if ((done += taken) == keys) break;
    next = span_at(own_first);
  }
  if (PER_VERTEX) {
    const u64 at_pivot = warp_sum(total);
    if (lane() == 0) credit(tallies, task.pivot, at_pivot);
  }
  return total;
}

// A block takes one heavy task, or `run` light ones for each of its warps. Heavy tasks wait for
// shared memory and light ones for DRAM, so they are mixed: heavy_share / 2^31 of the blocks are heavy.
extern "C" __global__ void __launch_bounds__(BLOCK_SIZE, RESIDENT_WARPS / WARPS)
count_tasks(const uint4* chunks, const Span* rows, const u32* firsts, int alignment,
            const Span* spans, const int* owners, int first_hub, const Task* heavy, const Task* light,
            int light_count, int run, u64 heavy_share, u64* tallies) {
  __shared__ __align__(16) int words[SHARED_WORDS];
  __shared__ u32 shifts[WARPS][32];
  const Index index{chunks, rows, firsts, alignment, spans, owners, first_hub};
  const int warp = warp_in_block();
  const int heavy_before = blockIdx.x * heavy_share >> 31;
  u64 found = 0;
  if ((blockIdx.x + 1) * heavy_share >> 31 > heavy_before) {
    found = count_task<true>(index, heavy[heavy_before], {words, BLOCK_SLOTS}, shifts[warp], tallies);
  } else {
    const Table<false> table{words + warp * (SHARED_WORDS / WARPS), WARP_SLOTS};
    const int first = ((blockIdx.x - heavy_before) * WARPS + warp) * run;
    for (int i = first; i < min(first + run, light_count); ++i) {
      found += count_task<false>(index, light[i], table, shifts[warp], tallies);
    }
  }
  if (!PER_VERTEX) add_to_total(tallies, found);
}
