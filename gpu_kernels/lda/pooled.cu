// The pooled sampler: a token weighs 16 of its document's tokens, read as one sector, and the prior.
//
// The Gibbs conditional is a mixture: the token copies the topic of another token j, with mass
// weight[z_j], or takes topic k from the prior, with mass alpha[k] * weight[k]. Choosing among a
// random pool of the j keeps that conditional provided the pool holds the j that the current
// topic came from (conditional importance sampling; Andrieu, Doucet and Holenstein, 2010). With n
// tokens of that topic, it came from one of the others with probability (n - 1) / (n - 1 + alpha).
//
// We depart from that in sharing a pool among the 16 tokens of a group, which errs by a term in
// 1 / length. A document of up to 16 tokens is its own pool, and its draws are exact.
// Twin: cpu_draws.py, which draws a larger pool for each token.
#include "lda/documents.cuh"
#include "lda/sector.cuh"
#include "lda/word.cuh"

// A candidate is 4 * its topic, which is the weight's byte offset, plus flags for its slot's token.
constexpr unsigned ITSELF = 1;  // the candidate is that token, which must pass over it
constexpr unsigned STAY = 2;    // that token must put its current topic in this candidate's place
constexpr unsigned OFFSET = 0xfffc;

// Writes the pools of the groups that this phase samples. A team per document, two slots a thread.
extern "C" __global__ void __launch_bounds__(1024)
    summarise(DOCUMENTS, const Topic* __restrict__ slots, int width, const float* __restrict__ alpha, int phase,
              u64 key, unsigned* __restrict__ pools) {
  for_each_document<GROUP>(documents, chosen, n, longest, team_size, slots, width,
                           [&](Team team, const Document& document, int* counts) {
    const unsigned start = document.start, length = document.length;
    const unsigned first = phase ? start + document.evens : start;
    const unsigned end = phase ? start + length : start + document.evens;
    const unsigned past = group_start(end + GROUP - 1);
#pragma unroll 1
    for (unsigned two = group_start(first) + 2 * team.rank; two < past; two += 2 * team.size) {
      const unsigned low = max(group_start(two), first), inside = min(group_start(two) + GROUP, end) - low;
      const auto from_whole_document = [&](unsigned slot) {
        const unsigned i = (slot - start) % GROUP;
        return i < length ? 4 * slots[start + i] | (slot - low < inside ? ITSELF : 0) : 4 * width;
      };
      // Each token of the document is as likely to be in the pool, but one of this group only
      // in its own slot, where it can tell that it has met itself.
      const auto at_random = [&](unsigned slot, unsigned topic, unsigned bits) {
        const unsigned outside = length - inside, stranger = start + __umulhi(bits, outside);
        const unsigned candidate = 4 * slots[stranger < low ? stranger : stranger + inside];
        const float others = counts[topic] - 1;
        const bool filled = slot - low < inside;  // if not, that count and alpha are harmless junk
        const bool stay = uniform(more_bits(bits)) * (others + alpha[topic]) < others;
        const bool itself = __umulhi(bits * outside, length) < GROUP;
        return (filled & itself ? 4 * topic | ITSELF : candidate) | (filled & stay ? STAY : 0);
      };
      if (length <= GROUP) {
        pools[two / 2] = from_whole_document(two) | from_whole_document(two + 1) << 16;
        continue;
      }
      const unsigned own = reinterpret_cast<const unsigned*>(slots)[two / 2];
      const uint2 bits = random_bits(key, two);
      pools[two / 2] = at_random(two, own & 0xffff, bits.x) | at_random(two + 1, own >> 16, bits.y) << 16;
    }
    if (length <= GROUP) return;
    team.sync();
    if (width <= 16 * max(length, 2 * team.size)) team.clear(counts, width);
    else
      for (unsigned i = team.rank; i < length; i += team.size) atomicExch(&counts[slots[start + i]], 0);
  });
}

__device__ inline unsigned first_sector(Token token) { return token.slot / GROUP; }

__device__ inline int draw_from_document(Token token, const View& view, int width, Sector pool, const uint4*,
                                         uint2 bits) {
  unsigned(&pairs)[8] = pool.words;
  const unsigned current = 4 * view.current, home = token.slot % GROUP / 2, shift = token.slot % 2 * 16;

  unsigned pair = pairs[0];
#pragma unroll
  for (int i = 1; i < 8; ++i) pair = i == home ? pairs[i] : pair;
  const unsigned flags = pair >> shift;
  if (flags & (STAY | ITSELF)) pair = pair & ~(0xffffu << shift) | (flags & STAY ? current : 4 * width) << shift;

  const auto weigh = [&](unsigned candidate) {
    const unsigned offset = candidate & OFFSET;
    return offset == current ? view.own_weight : view.word.weight_at(offset);
  };
  float before[8], sum = 0;
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    if (i == home) pairs[i] = pair;
    before[i] = sum;
    sum += weigh(pairs[i]) + weigh(pairs[i] >> 16);
  }

  const float u = uniform(bits.x) * (sum + __uint_as_float(token.context) * view.prior);
  if (u >= sum) return PRIOR;
  float base = 0;
  pair = pairs[0];
#pragma unroll
  for (int i = 1; i < 8; ++i)
    if (u >= before[i]) pair = pairs[i], base = before[i];
  return ((u < base + weigh(pair) ? pair : pair >> 16) & OFFSET) / 4;
}

#include "lda/sample.cuh"
