#pragma once

#include <functional>
#include <optional>
#include <string>

#include "planner/cost/memory.hpp"
#include "planner/cost/step.hpp"

namespace tokwatt::planner {

/// Requests of one shape, from `concurrency` clients that each wait for their answer, or at a Poisson `rate`.
struct MeanLoad {
  double input_len = 256;
  double output_len = 256;
  double concurrency = 1;
  std::optional<double> rate;  ///< requests a second; takes the place of `concurrency`
  /// A closed-loop benchmark starts all its clients at once, so one request in this many waits in that burst.
  double requests_per_client = 10;

  /// Of a running request, on average.
  [[nodiscard]] double context() const { return input_len + output_len / 2; }
};

/// "10 req/s, 256 + 256 tokens"
std::string load_name(const MeanLoad& workload);

/// Means in steady service, over the whole deployment.
struct Serving {
  double tpot_s = 0;         ///< with the time that other requests' prompts take from decoding
  double decode_step_s = 0;  ///< of a step without prompts: the median gap between tokens at most loads
  double ttft_s = 0;         ///< with a closed loop's opening burst
  double steady_ttft_s = 0;
  double e2e_s = 0;
  double requests_per_s = 0;
  double output_tokens_per_s = 0;
  double batch = 0;  ///< the decodes of one replica's step, as a request finds them
  double running = 0;
  double waiting = 0;  ///< for room in the KV pool or under max_num_seqs
  /// The rate is more than the deployment can serve: the queue, and so TTFT, grows without bound. The other figures
  /// are then those at full load.
  bool overloaded = false;
  bool decodes = true;  ///< false for answers of one token, which have no time per token
  std::optional<double> power_w;
  std::optional<double> idle_power_w;
  StepCost mean_step;  ///< prompts included

  [[nodiscard]] std::optional<double> j_per_token() const;
};

/// The deployment must fit, and so must one request of the workload.
Serving serve(const Deployment& deployment, const Constants& constants, const MeanLoad& workload);

/// The highest rate that the deployment keeps up with, in requests a second.
double max_rate(const Deployment& deployment, const Constants& constants, const MeanLoad& workload);

/// A replica with a given number of requests in progress, as one of them finds it.
struct Pace {
  double decode_step_s = 0;
  StepCost mean_step;
  double decoding_s = 0;  ///< from its first token to its last
  double prefill_s = 0;   ///< the steps that read its prompt
  double prompt_s = 0;    ///< what each prompt takes from the replica
  double prompt_j = 0;
  double power_w = 0;

  [[nodiscard]] double service_s() const { return prefill_s + decoding_s; }
};

/// What serve() averages over, for the model of the tails.
std::function<Pace(double running)> pace_of(const Deployment& deployment, const Constants& constants,
                                            const MeanLoad& workload);

/// One prompt, read in chunks beside `decodes` running requests: the sum of those steps.
StepCost prefill_cost(const StepModel& engine, double input_len, double decodes = 0, double context = 0);

}  // namespace tokwatt::planner
