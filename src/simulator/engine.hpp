#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <vector>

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
};

struct Job {
  std::uint64_t id = 0;
  int input_tokens = 0;
  int output_tokens = 0;
};

/// Every running job gets one token when a step ends, those in `started` their first and those in `finished` their
/// last.
struct Step {
  double end_s = 0;
  int tokens = 0;
  std::vector<Job> started;
  std::vector<Job> finished;
};

/// Continuous batching with chunked prefill. A step costs the same to simulate however large the batch.
class Engine {
 public:
  Engine(const EngineSpec& spec, Gpu& gpu) : spec_(spec), gpu_(&gpu) {}

  void submit(const Job& job) { waiting_.push_back(job); }
  void cancel(std::uint64_t job_id);
  /// Runs one step from the GPU's present time. The result holds until the next call.
  const Step& step();

  [[nodiscard]] bool idle() const { return running_.empty() && waiting_.empty(); }
  [[nodiscard]] std::size_t running() const { return running_.size(); }
  [[nodiscard]] std::size_t waiting() const { return waiting_.size(); }
  [[nodiscard]] const EngineSpec& spec() const { return spec_; }

 private:
  /// Returns how many prompt tokens this step takes.
  int admit();

  EngineSpec spec_;
  Gpu* gpu_;
  std::deque<Job> waiting_;
  int prefilled_tokens_ = 0;                  ///< of the first waiting job
  std::multimap<std::int64_t, Job> running_;  ///< by the step that ends them
  std::int64_t context_tokens_ = 0;
  std::int64_t steps_ = 0;
  Step step_;
};

}  // namespace tokwatt::simulator
