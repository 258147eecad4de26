#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <vector>

#include "simulator/block_pool.hpp"
#include "simulator/gpu.hpp"

namespace tokwatt::simulator {

/// What a step costs on the invented GPU: about a 7B model, which saturates near 50 req/s of 256 + 256 tokens.
struct EngineSpec {
  Work per_step{5.8e-3, 1.9};  ///< reading the weights
  Work per_decode{22e-6, 0.011};
  Work per_context_token{19e-9, 7e-6};
  Work per_prefill_token{24e-6, 0.0145};
  int max_batch = 256;
  int max_prefill_tokens = 2048;  ///< in one step
  int max_model_len = 32768;
  int tokens_per_word = 1;     ///< of a prompt; more saves a test the time to write and read long ones
  bool counts_at_end = false;  ///< its /metrics count a request when it ends, as SGLang's do, and not as it goes
  int kv_blocks = 60'000;      ///< 51 GiB at 56 KiB a token: what an 80 GB card has left beside such a model
  bool prefix_caching = true;
  bool reports_cached_tokens = true;   ///< in each answer's usage; the counters of /metrics tell in any case
  Work per_image_token{10e-6, 0.006};  ///< the vision encoder's, on top of the token's prefill

  /// The longest request, which the pool must hold too.
  [[nodiscard]] int context_tokens() const { return std::min(max_model_len, kv_blocks * block_tokens); }
};

struct Job {
  std::uint64_t id = 0;
  int input_tokens = 0;
  int output_tokens = 0;  ///< none for an embedding, which ends with its prefill
  int cached_tokens = 0;  ///< of its input, as the engine found them
};

struct ImageSpan {
  int tokens = 0;
  int end_token = 0;  ///< the place in the prompt of the first token after it
};

/// What a job's tokens are, as far as that changes its cost.
struct Content {
  std::vector<BlockHash> hashes;  ///< of its whole blocks, prompt and answer
  std::vector<ImageSpan> images;
};

/// Every running job gets one token when a step ends, those in `started` their first and those in `finished` their
/// last. The `preempted` lost their blocks before it began, and get none until a step in which they are `resumed`.
struct Step {
  double end_s = 0;
  int tokens = 0;
  std::vector<Job> started;
  std::vector<Job> finished;
  std::vector<Job> preempted;
  std::vector<Job> resumed;
};

/// Continuous batching with chunked prefill, over a pool of KV blocks that is also a prefix cache.
class Engine {
 public:
  Engine(const EngineSpec& spec, Gpu& gpu) : spec_(spec), gpu_(&gpu), pool_(spec.kv_blocks) {}

  /// The pool must be able to hold the job by itself.
  void submit(const Job& job, Content content = {});
  void cancel(std::uint64_t job_id);
  /// Runs one step from the GPU's present time. The result holds until the next call.
  const Step& step();

  [[nodiscard]] bool idle() const { return running_.empty() && waiting_.empty(); }
  [[nodiscard]] std::size_t running() const { return running_.size(); }
  [[nodiscard]] std::size_t waiting() const { return waiting_.size(); }
  [[nodiscard]] double kv_usage() const { return pool_.usage(); }
  [[nodiscard]] const EngineSpec& spec() const { return spec_; }

 private:
  struct Sequence {
    Job job;
    bool admitted_before = false;
    int generated = 0;
    int computed = 0;  ///< the tokens whose keys and values are in its blocks
    Lease lease;
    std::vector<ImageSpan> images;

    [[nodiscard]] int tokens() const { return job.input_tokens + generated; }
  };

  struct Prefill {
    int tokens = 0;
    int image_tokens = 0;
  };

  /// Gives each running job room for one more token, and returns the sum of their contexts.
  std::int64_t extend_running();
  /// Takes the blocks of the job that came last, which will compute again what it does not then find cached.
  void preempt_newest();
  Prefill admit();
  void release(Sequence& sequence);

  EngineSpec spec_;
  Gpu* gpu_;
  BlockPool pool_;
  bool pool_full_ = false;         ///< for the first waiting job, until blocks are freed
  std::deque<Sequence> waiting_;   ///< only the first can hold blocks, while its prefill lasts
  std::vector<Sequence> running_;  ///< in the order of their admission
  Step step_;
};

}  // namespace tokwatt::simulator
