// One word's topic weights, and their running sum under the prior, in a block's shared memory.
// The weight of topic k is (n_wk + beta) / (n_k + V beta).
// ROOMY: there is also room for two tables that otherwise stay in global memory.
#include "lda/random.cuh"
#include "warp.cuh"

constexpr int SEGMENT = 128;  // topics that a warp sums at once
constexpr int PRIOR = -1;     // a draw that falls to the prior

struct Word {
  const int* counts;      // its row of the word-topic table
  const float* inverses;  // 1 / (n_k - 1 + V beta)
  int topics;
  float beta;
  float* weights;  // and a 0 at [width], for a candidate that is none
  float* before;   // the sum of alpha * weight over lower topics; the total at [width]
  float* lighter;  // ROOMY: the weights with one token taken out

  __device__ static float less_one(int count, float beta, float inverse) { return (count - 1 + beta) * inverse; }

  __device__ float weight_at(unsigned byte) const {
    return *reinterpret_cast<const float*>(reinterpret_cast<const char*>(weights) + byte);
  }

  __device__ float weight_without_token(int k) const {
    return ROOMY ? lighter[k] : less_one(counts[k], beta, inverses[k]);
  }

  // `factors` has three rows: alpha, 1 / (n_k + V beta), and `inverses`. The whole block calls this.
  __device__ void fill(const float* factors, int width, float* segment_sums) const {
    sum_segments(factors, width, segment_sums);
    __syncthreads();
    join_segments(width, segment_sums);
    __syncthreads();
  }

  __device__ void sum_segments(const float* factors, int width, float* segment_sums) const {
    const int stride = blockDim.x / 32 * SEGMENT;
    const auto counts_at = [&](int k) {
      return k < width ? __ldcs(reinterpret_cast<const int4*>(counts + k)) : int4{};
    };
    int4 next = counts_at(4 * threadIdx.x);
    for (int segment = threadIdx.x / 32 * SEGMENT; segment < width; segment += stride) {
      const int k = segment + 4 * lane();
      const int4 n = next;
      next = counts_at(k + stride);
      float4 mass = make_float4(0, 0, 0, 0);
      if (k < width) {
        const float4 alpha = four(factors + k), to = four(factors + width + k);
        const float4 w = make_float4((n.x + beta) * to.x, (n.y + beta) * to.y, (n.z + beta) * to.z, (n.w + beta) * to.w);
        four(weights + k) = w;
        mass = make_float4(alpha.x * w.x, alpha.y * w.y, alpha.z * w.z, alpha.w * w.w);
        if (ROOMY) {
          const float4 less = four(inverses + k);
          four(lighter + k) = make_float4(less_one(n.x, beta, less.x), less_one(n.y, beta, less.y),
                                          less_one(n.z, beta, less.z), less_one(n.w, beta, less.w));
        }
      }
      const float two = mass.x + mass.y, three = two + mass.z, all = three + mass.w;
      const float through = warp_running_sum(all), start = through - all;
      if (k < width) four(before + k) = make_float4(start, start + mass.x, start + two, start + three);
      if (lane() == 31) segment_sums[segment / SEGMENT] = through;
    }
  }

  __device__ void join_segments(int width, const float* segment_sums) const {
    const int first = threadIdx.x / 32 * SEGMENT, stride = blockDim.x / 32 * SEGMENT;
    float base = 0;
    for (int segment = first, summed = 0; segment < width; segment += stride) {
#pragma unroll 1
      while (summed < segment / SEGMENT) base += segment_sums[summed++];
      const int k = segment + 4 * lane();
      if (k >= width) break;
      const float4 b = four(before + k);
      four(before + k) = make_float4(base + b.x, base + b.y, base + b.z, base + b.w);
      if (k + 4 == width) before[width] = base + segment_sums[summed], weights[width] = 0;
    }
  }

  __device__ static float4& four(float* at) { return *reinterpret_cast<float4*>(at); }
  __device__ static float4 four(const float* at) { return *reinterpret_cast<const float4*>(at); }
};

// How many entries a search of so many steps can tell apart. Past 32 it falls short of a power of 2,
// whose steps would have all lanes probe one bank of shared memory.
__device__ constexpr int reach(int steps) { return steps == 0 ? 1 : 2 * reach(steps - 1) - (steps == 6); }

// Narrows a search from `reach(STEPS)` entries to one. Counting in bytes makes a step three instructions.
template <int STEPS> __device__ inline unsigned narrow(const char* entries, unsigned at, float u) {
  if constexpr (STEPS > 0) {
    constexpr int step = 4 * (reach(STEPS) - reach(STEPS - 1));
    if (*reinterpret_cast<const float*>(entries + step + at) <= u) at += step;
    at = narrow<STEPS - 1>(entries, at, u);
  }
  return at;
}

// The last of `n` rising entries that is at most u, or the first. All lanes have the same `n`.
template <int STEPS = 13> __device__ inline int search(const float* entries, int n, float u) {
  if constexpr (STEPS > 0)
    if (n <= reach(STEPS)) return search<STEPS - 1>(entries, n, u);
  const int upper = n - reach(STEPS);
  return narrow<STEPS>(reinterpret_cast<const char*>(entries), entries[upper] <= u ? 4 * upper : 0, u) / 4;
}

// A word's weights as one token sees them: with itself taken out of its `current` topic.
struct View {
  const Word& word;
  int current;
  float own_weight;
  float gap_start, gap;  // the current topic's stretch of `before`, which draws skip
  float others, prior;   // the prior's mass on the other topics, and on all

  __device__ View(const Word& word, int current, float total) : word(word), current(current) {
    own_weight = word.weight_without_token(current);
    gap_start = word.before[current];
    gap = fmaxf(word.before[current + 1] - gap_start, 0.0f);
    others = fmaxf(total - gap, 0.0f);
    prior = others + gap * __fdividef(own_weight, word.weights[current]);
  }

  // A topic in proportion to alpha * weight.
  __device__ int draw_from_prior(unsigned bits) const {
    float u = uniform(bits) * prior;
    if (u >= others) return current;
    if (u >= gap_start) u += gap;
    return search(word.before, word.topics, u);
  }
};
