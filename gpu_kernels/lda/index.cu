// Lays a shard out as layout.cuh describes, and reads its topics back in the corpus's order.
// Mapping: a warp per document, unless a kernel says otherwise.
// The order of one word's tokens is left to the atomics: it changes no draw.
#include "lda/documents.cuh"
#include "lda/random.cuh"
#include "warp.cuh"

// Places each document, notes each token's phase, and counts each word's tokens.
// `misalignment` is the shard's first token in the corpus, modulo GROUP.
extern "C" __global__ void survey(const unsigned* offsets, const unsigned* lengths, int n, const int* words,
                                  unsigned misalignment, Document* documents, unsigned char* phases,
                                  unsigned* word_tokens) {
  const i64 d = thread_index() / 32;
  if (d >= n) return;
  const unsigned token = offsets[d], length = lengths[d];
  unsigned evens = 0;
  for (unsigned i = lane(); i < length; i += 32) {
    const int word = words[token + i];
    phases[token + i] = word % 2;
    evens += word % 2 == 0;
    atomicAdd(&word_tokens[word], 1u);
  }
  evens = warp_sum(evens);
  // Two spare groups a document pay for aligning both of its halves.
  const unsigned room = group_start(token + misalignment) + 2 * GROUP * unsigned(d);
  if (lane() == 0) documents[d] = {room + (0 - evens) % GROUP, evens, length, token};
}

// Calls `visit(token, slot, phase)` for each of a document's tokens.
template <class Visit>
__device__ void for_each_token(const Document& document, const unsigned char* phases, Visit visit) {
  unsigned odds = 0;
  for (unsigned i = lane(); i - lane() < document.length; i += 32) {
    const bool odd = i < document.length && phases[document.token + i];
    const unsigned ballot = __ballot_sync(ALL_LANES, odd);
    const unsigned odds_before = odds + __popc(ballot & lanes_below());
    const unsigned slot = document.start + (odd ? document.evens + odds_before : i - odds_before);
    if (i < document.length) visit(document.token + i, slot, odd);
    odds += __popc(ballot);
  }
}

// What a sampler must know of a token's document: the share of it in a pool, or where its row is.
__device__ inline unsigned context_of(const Document& document, int pooled) {
  return pooled ? __float_as_uint(float(GROUP) / max(document.length, GROUP)) : group_start(document.start);
}

// Fills the slots and lists each word's tokens. Without `given` topics, a token gets the one that
// its word, or else its slot, hashes to. `cursors` holds each word's first place in its phase.
extern "C" __global__ void place(const Document* documents, const i64* order, int n, const int* words,
                                 const unsigned char* phases, const Topic* given, unsigned topics, int by_word, u64 key,
                                 int pooled, unsigned* cursors, Topic* slots, Token* evens, Token* odds) {
  const i64 d = thread_index() / 32;
  if (d >= n) return;
  const Document document = documents[order ? order[d] : d];
  const unsigned context = context_of(document, pooled);
  for_each_token(document, phases, [&](unsigned token, unsigned slot, bool odd) {
    slots[slot] = given ? given[token] : __umulhi(random_bits(key, by_word ? words[token] : slot).x, topics);
    (odd ? odds : evens)[atomicAdd(&cursors[words[token]], 1u)] = {slot, context};
  });
}

// Spreads a document's tokens over a few of the topics that its words hashed to: in each of
// `choices` classes of topics, the commonest. See shapes.py for why. A team per document.
extern "C" __global__ void start_topics(DOCUMENTS, Topic* slots, int width, unsigned choices, u64 key) {
  __shared__ u64 all_leaders[128];  // `choices` for each team: a count, a tie-breaker, a topic
  for_each_document(documents, chosen, n, longest, team_size, slots, width,
                    [&](Team team, const Document& document, int* counts) {
    u64* leaders = all_leaders + team.number * choices;
    const unsigned end = document.start + document.length;
    if (team.rank < choices) leaders[team.rank] = 0;
    team.sync();
    for (unsigned slot = document.start + team.rank; slot < end; slot += team.size) {
      const unsigned topic = slots[slot], tie = random_bits(key + (u64(topic) << 40), document.start).y << 16;
      if (const u64 count = atomicExch(&counts[topic], 0))
        atomicMax(&leaders[topic % choices], count << 32 | tie | topic);
    }
    team.sync();
    for (unsigned slot = document.start + team.rank; slot < end; slot += team.size)
      if (const u64 leader = leaders[__umulhi(random_bits(key, slot).x, choices)]) slots[slot] = Topic(leader);
  });
}

// A streamed shard sends only each token's slot, and these two make the rest of its word-first order.
extern "C" __global__ void note_contexts(const Document* documents, int n, int pooled, unsigned* of_group) {
  const i64 d = thread_index() / 32;
  if (d >= n) return;
  const Document document = documents[d];
  for (unsigned group = document.start / GROUP + lane(); group * GROUP < document.start + document.length; group += 32)
    of_group[group] = context_of(document, pooled);
}

// A thread per token.
extern "C" __global__ void remake_tokens(const unsigned* places, unsigned n, const unsigned* of_group,
                                         const Topic* slots, Token* tokens, Topic* topics) {
  const i64 i = thread_index();
  if (i >= n) return;
  const unsigned slot = places[i];
  tokens[i] = {slot, of_group[slot / GROUP]}, topics[i] = slots[slot];
}

extern "C" __global__ void read_topics(const Document* documents, int n, const unsigned char* phases,
                                       const Topic* slots, Topic* topics) {
  const i64 d = thread_index() / 32;
  if (d >= n) return;
  for_each_token(documents[d], phases, [&](unsigned token, unsigned slot, bool) { topics[token] = slots[slot]; });
}

// Copies one phase's first topics into word-first order, and enters them as changes. A block per job.
extern "C" __global__ void tally(const Job* jobs, const Token* tokens, Topic* topics, const Topic* slots,
                                 int width, int* changes) {
  const Job job = jobs[blockIdx.x];
  int* row = changes + 1LL * (job.word / 2) * width;
  for (int i = job.first + threadIdx.x; i < job.first + job.count; i += blockDim.x)
    atomicAdd(&row[topics[i] = slots[tokens[i].slot]], 1);
}

// Counts, by topic, the documents whose tokens of it fall in each bin of bins.py. A team per document.
// Blocks take the histogram's `copies` in turn, since atomics on a few cells would queue.
extern "C" __global__ void bin_counts(DOCUMENTS, const Topic* slots, int width, int copies, int bins, int* histograms) {
  int* histogram = histograms + blockIdx.x % copies * bins * width;
  for_each_document(documents, chosen, n, longest, team_size, slots, width,
                    [&](Team team, const Document& document, int* counts) {
    for (unsigned i = team.rank; i < document.length; i += team.size) {
      const int topic = slots[document.start + i], count = atomicExch(&counts[topic], 0);
      const int shift = max(28 - __clz(count), 0);
      if (count) atomicAdd(&histogram[(8 * shift + (count >> shift)) * width + topic], 1);
    }
  });
}
