// Weighs words by how much they tell, and fits a document's mixture over its leading topics.
// Needs: rows of `width` counts, of which those past `topics` are 0.
// Twin:  cpu_infer.py.
#include "lda/leaders.cuh"

// The entropy of each word's topics, whose masses are (count + `prior`) * inverse. A warp per word.
// `mass` and `information` are the sums of m and of m ln m for a word with no counts.
extern "C" __global__ void word_entropies(const int* counts, int words, int width, const double* inverses,
                                          double prior, double mass, double information, double* entropies,
                                          i64* tokens) {
  const i64 word = thread_index() / 32;
  if (word >= words) return;
  double more_mass = 0, more_information = 0;
  i64 total = 0;
  for (int k = lane(); k < width; k += 32)
    if (const int count = counts[word * width + k]) {
      const double with = (count + prior) * inverses[k], without = prior * inverses[k];
      total += count;
      more_mass += with - without, more_information += with * log(with) - without * log(without);
    }
  mass += warp_sum(more_mass), information += warp_sum(more_information), total = warp_sum(total);
  if (lane() == 0) entropies[word] = log(mass) - information / mass, tokens[word] = total;
}

// Deals each word's `strengths` among its topics, rounding up, and keeps the leading ones.
// A warp per word, with `room` counters in shared memory.
extern "C" __global__ void word_ballots(const int* counts, int words, int width, const float* inverses,
                                        const float* strengths, int room, PADDED_ROWS) {
  extern __shared__ u32 in_shared[];
  const i64 word = thread_index() / 32;
  if (word >= words) return;
  u32* counters = in_shared + threadIdx.x / 32 * room;
  const int* row = counts + word * width;
  float mass = 0;
  for (int k = lane(); k < width; k += 32) mass += row[k] * inverses[k];
  const float scale = strengths[word] / warp_sum(mass);
  for (int k = lane(); k < width; k += 32) counters[counter_of(k)] = row[k] ? u32(row[k] * inverses[k] * scale) + 1 : 0;
  write_row(take_leaders(counters, width), word, out_columns, out_shares, out_lengths);
}

// EM from an even mixture of each document's candidates, with tokens weighted by their words.
// Mapping: a warp per document; four lanes share a token, and each has four of the candidates.
// The table is gathered from once: a warp keeps its first `cached` tokens' chances in `cache`,
// where each lane reads back only what it wrote.
extern "C" __global__ void refine(const i64* offsets, i64 documents, const int* words, const i64* rows,
                                  const u16* candidates, const int* __restrict__ counts, int width,
                                  const float* inverses, const float* weights, float alpha, float beta, int steps,
                                  int cached, float4* cache, PADDED_ROWS) {
  const i64 warp = thread_index() / 32;
  cache += warp * cached * 4 + lane() % 4;
  for (i64 d = warp; d < documents; d += thread_count() / 32) {
    const i64 first = offsets[d], tokens = offsets[d + 1] - first, listed = rows[d + 1] - rows[d];
    int topics[4];
    float inverse[4], scaled[4], claims[4];
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      const int place = lane() % 4 * 4 + j;
      topics[j] = place < listed ? candidates[rows[d] + place] : 0;
      scaled[j] = inverse[j] = place < listed ? inverses[topics[j]] : 0;
      claims[j] = 0;
    }
    for (int step = 0; listed && step < steps; ++step) {
      float sums[4] = {};
#pragma unroll 2
      for (i64 tile = 0; tile < tokens; tile += 8) {
        const i64 i = tile + lane() / 4;
        float4 n = make_float4(1, 1, 1, 1);
        float weight = 0;
        if (i < tokens) {
          const int word = words[first + i];
          weight = weights[word];
          if (step && i < cached) {
            n = cache[4 * i];
          } else {
            const int* row = counts + i64(word) * width;
            n = make_float4(row[topics[0]] + beta, row[topics[1]] + beta, row[topics[2]] + beta, row[topics[3]] + beta);
            if (i < cached) cache[4 * i] = n;
          }
        }
        float chance = n.x * scaled[0] + n.y * scaled[1] + n.z * scaled[2] + n.w * scaled[3];
        chance += __shfl_xor_sync(ALL_LANES, chance, 1);
        chance += __shfl_xor_sync(ALL_LANES, chance, 2);
        const float share = weight / chance;
        sums[0] += n.x * share, sums[1] += n.y * share, sums[2] += n.z * share, sums[3] += n.w * share;
      }
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        for (int apart = 4; apart < 32; apart *= 2) sums[j] += __shfl_xor_sync(ALL_LANES, sums[j], apart);
        claims[j] = scaled[j] * sums[j];
        scaled[j] = (claims[j] + alpha) * inverse[j];
      }
    }

    // Lanes 0 to 15 take one candidate each, and trade them until lane r has that of rank r.
    float claim = 0;
    int topic = 0;
#pragma unroll
    for (int j = 0; j < 4; ++j)
      if (lane() / 4 == j) claim = claims[j], topic = topics[j];
    const float total = warp_sum(claim);
    u64 entry = claim > 0 ? entry_of(u32(claim / total * (1 << 24)), topic) : 0, ranked = 0;
    for (int rank = 0; rank < LEADING; ++rank) {
      const u64 leader = warp_max(entry);
      if (!leader) break;
      if (entry == leader) entry = 0;
      if (lane() == rank) ranked = leader;
    }
    const u32 half_a_token = WHOLE / 2 / max(tokens, i64(1));
    write_row(as_shares(ranked, half_a_token), d, out_columns, out_shares, out_lengths);
  }
}

// Counts each document's first `lengths` tokens under its one topic. A warp per document.
extern "C" __global__ void count_documents(const i64* offsets, i64 documents, const int* lengths, const int* words,
                                           const int* topics, int width, int* counts) {
  const i64 d = thread_index() / 32;
  if (d >= documents) return;
  for (int i = lane(); i < lengths[d]; i += 32) atomicAdd(&counts[i64(words[offsets[d] + i]) * width + topics[d]], 1);
}
