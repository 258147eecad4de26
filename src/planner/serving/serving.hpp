#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "planner/cost/memory.hpp"
#include "planner/cost/step.hpp"

namespace tokwatt::workload {
struct Spec;
}

namespace tokwatt::planner {

/// A workload and how much of it: `concurrency` clients that each wait for their answer, or a `rate` of arrivals.
/// Either counts conversations, which have one turn unless `spec` gives them more.
struct MeanLoad {
  double input_len = 256;  ///< of a turn's whole prompt
  double output_len = 256;
  double concurrency = 1;
  std::optional<double> rate;  ///< a second; takes the place of `concurrency`
  /// A closed-loop benchmark starts all its clients at once, so one request in this many waits in that burst.
  double requests_per_client = 10;

  /// The meter's own description, of which the two lengths are the means. Without one, arrivals are Poisson and
  /// requests share nothing.
  std::shared_ptr<const workload::Spec> spec = {};
  double spread = 0;  ///< without a spec, answers lie evenly within this share of their mean
  double turns = 1;
  std::optional<double> cap = {};  ///< on the conversations that are open at once, beside a rate
  /// The clients stand for the places of a server with a backlog, so each is taken again at once.
  bool backlogged = false;

  /// Of a running request, on average.
  [[nodiscard]] double context() const { return input_len + output_len / 2; }
  /// What a rate counts: "req" or "conversations".
  [[nodiscard]] const char* unit() const { return turns > 1 ? "conversations" : "req"; }
};

/// "10 req/s, 256 + 256 tokens"
std::string load_name(const MeanLoad& workload);

/// Means in steady service, over the whole deployment. A request is one turn.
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
  double waiting = 0;  ///< for room in the KV pool, under max_num_seqs or in a step's tokens
  /// The rate is more than the deployment can serve: the queue, and so TTFT, grows without bound. The other figures
  /// are then those at full load, and the times to a first or last token mean nothing.
  bool overloaded = false;
  bool decodes = true;  ///< false for answers of one token, which have no time per token
  std::optional<double> power_w;
  std::optional<double> idle_power_w;
  StepCost mean_step;  ///< prompts included

  double cached_share = 0;  ///< of prompt tokens
  double preemptions_per_request = 0;
  std::optional<double> first_ttft_s = {};  ///< of a conversation's first turn
  std::optional<double> later_ttft_s = {};
  double conversations = 0;  ///< open at once, thinking ones too

  [[nodiscard]] std::optional<double> j_per_token() const;
  [[nodiscard]] std::optional<double> j_per_request() const;
};

/// A seeded simulation, so the same each time. The deployment must fit, and so must one request of the workload.
Serving serve(const Deployment& deployment, const Constants& constants, const MeanLoad& workload);

/// The highest rate that the deployment keeps up with, in the workload's unit.
double max_rate(const Deployment& deployment, const Constants& constants, const MeanLoad& workload);

/// A replica with a given number of requests in progress, as one of them finds it.
struct Pace {
  double decode_step_s = 0;
  StepCost mean_step;
  double decoding_s = 0;  ///< from its first token to its last
  double prefill_s = 0;   ///< up to its first token
  double prompt_s = 0;    ///< what each prompt takes from the replica
  double prompt_j = 0;
  double power_w = 0;

  [[nodiscard]] double service_s() const { return prefill_s + decoding_s; }
};

/// Each call is a simulation.
std::function<Pace(double running)> pace_of(const Deployment& deployment, const Constants& constants,
                                            const MeanLoad& workload);

/// One prompt, read in chunks beside `decodes` running requests: the sum of those steps.
StepCost prefill_cost(const StepModel& engine, double input_len, double decodes = 0, double context = 0);

}  // namespace tokwatt::planner
