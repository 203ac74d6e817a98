// Draws a new topic for each token of one phase, word first, after CuLDA (Xie et al., 2019).
// Needs:   from the file that includes this, `first_sector`, `draw_from_document`, and the
//          `summaries` that its `summarise` wrote.
// Mapping: a block per job, a thread per token. Shared: two tables of width + 4, or four if ROOMY.
// Nothing that a draw reads is written here: counts change only through `changes`, in integers.
// So no order of blocks, threads or shards can change a result.

constexpr int GATHER = 8;  // changes are summed in shared memory if a job has a token per this many topics

// At 48 registers nothing spills, and ten blocks of 128 threads fit a multiprocessor.
extern "C" __global__ void __maxnreg__(48)
    sample(const Job* __restrict__ jobs, const Token* __restrict__ tokens, Topic* __restrict__ topics,
           Topic* __restrict__ slots, const uint4* __restrict__ summaries, const int* __restrict__ counts,
           int* __restrict__ changes, const float* __restrict__ factors, int n_topics, int width, float beta,
           u64 key) {
  __shared__ float segment_sums[80];
  float* tables = reinterpret_cast<float*>(shared);
  const int pitch = width + 4;
  const Job job = jobs[blockIdx.x];
  const int end = job.first + job.count;

  // Warps stay whole: a lane past the end draws for the last token, and discards the result.
  const auto in_job = [&](int i) { return i - lane() < end; };
  // Tokens and counts are read once, so they are marked as the first to leave L2.
  const auto token_at = [&](int i) {
    const uint2 token = __ldcs(reinterpret_cast<const uint2*>(tokens) + min(i, end - 1));
    return Token{token.x, token.y};
  };
  Token next = {};
  int i = job.first + threadIdx.x, next_topic = 0;
  if (in_job(i)) next = token_at(i), next_topic = topics[min(i, end - 1)];

  int* row = changes + 1LL * (job.word / 2) * width;
  int4* gathered = shared + 3 * pitch / 4;
  const bool gather = ROOMY && job.count * GATHER > width;
  if (gather)
    for (int q = threadIdx.x; q < width / 4; q += blockDim.x) gathered[q] = make_int4(0, 0, 0, 0);
  const Word word = {counts + 1LL * job.word * width, factors + 2 * width, n_topics, beta,
                     tables, tables + pitch, tables + 2 * pitch};
  word.fill(factors, width, segment_sums);
  const float total = word.before[width];

  for (; in_job(i); i += blockDim.x) {
    const Token token = next;
    const int current = next_topic, coming = i + blockDim.x;
    const Sector sector = read_sector(summaries, first_sector(token));
    if (in_job(coming)) next = token_at(coming), next_topic = topics[min(coming, end - 1)];

    const View view(word, current, total);
    const uint2 bits = random_bits(key, token.slot);
    int topic = draw_from_document(token, view, width, sector, summaries, bits);
    if (topic == PRIOR) topic = view.draw_from_prior(bits.y);
    if (topic == current || i >= end) continue;

    topics[i] = topic;
    // L2 takes an atomic sooner than a store to part of a sector.
    atomicXor(reinterpret_cast<unsigned*>(slots) + token.slot / 2, unsigned(topic ^ current) << token.slot % 2 * 16);
    if (gather) atomicAdd(&gathered->x + current, -1), atomicAdd(&gathered->x + topic, 1);
    else atomicAdd(row + current, -1), atomicAdd(row + topic, 1);
  }

  if (!gather) return;
  __syncthreads();
  for (int k = threadIdx.x; k < width; k += blockDim.x)
    if (const int sum = (&gathered->x)[k]) atomicAdd(row + k, sum);
}
