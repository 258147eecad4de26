#include "planner/fit/own_observation.hpp"

#include <cmath>

#include "base/format.hpp"
#include "planner/search/plan.hpp"
#include "workload/spec.hpp"

namespace tokwatt::planner {

Observation observation_of(const std::string& name, const std::string& source, const Deployment& deployment,
                           const MeanLoad& workload) {
  std::string group =
      formatted("{} on {} {}, {:.2g} {}, {:.2g} + {:.2g}", deployment.model.id, deployment.hardware.gpu.id,
                describe(deployment.layout), workload.rate.value_or(workload.concurrency),
                workload.rate ? "req/s" : "clients", workload.input_len, workload.output_len);
  if (workload.spec && workload.spec->burstiness != 1.0)
    group += formatted(", burstiness {:.2g}", workload.spec->burstiness.value_or(0));
  if (workload.cap) group += formatted(", cap {:g}", *workload.cap);
  return {.name = name, .source = source, .group = group, .deployment = deployment, .workload = workload};
}

void add_measured(Observation& row, Quantity quantity, double value, double weight) {
  if (!(value > 0) || !std::isfinite(value)) return;
  row.measured[quantity] = value;
  if (weight > 0) row.weight[quantity] = weight;
}

void add_latencies(Observation& row, double ttft_ms, double tpot_ms, bool lengths_vary) {
  const MeanLoad& workload = row.workload;
  if (workload.rate || workload.concurrency == 1 || lengths_vary) {
    add_measured(row, Quantity::tpot, tpot_ms, 1);
    add_measured(row, Quantity::ttft, ttft_ms, ttft_weight);
    return;
  }
  // Clients with answers of one length march in step, which moves other prompts' time from TPOT into TTFT. Their sum
  // does not change, so the throughput that Little's law gives is what is fitted.
  const double cycle_s = (ttft_ms + (workload.output_len - 1) * tpot_ms) / 1e3;
  add_measured(row, Quantity::output_rate, workload.concurrency * workload.output_len / cycle_s, 1);
  add_measured(row, Quantity::tpot, tpot_ms, 0);
  add_measured(row, Quantity::ttft, ttft_ms, 0);
}

void add_median_gap(Observation& row, double gap_ms) {
  const double clients = row.workload.concurrency / row.deployment.layout.dp;
  const double chunks = std::ceil(row.workload.input_len / row.deployment.settings.max_num_batched_tokens);
  if (clients > 1 && clients * chunks < 0.4 * row.workload.output_len)
    add_measured(row, Quantity::decode_step, gap_ms, 0.5);
}

std::optional<std::string> impossible_speed(const Observation& row) {
  // With every draft accepted, nothing can be faster.
  constexpr double next_to_no_us = 1e-6;  // 0 would leave the link's latency unknown
  const Constants lossless{.routing_skew = 10, .mtp_acceptance = 1, .mesh_step_us = next_to_no_us};
  const Serving alone = serve(row.deployment, lossless, {row.workload.input_len, row.workload.output_len});
  constexpr double margin = 1.1;
  const char* check = "Check the model, its format, the GPUs and the units";
  if (const auto tpot_ms = row.measured[Quantity::tpot]; tpot_ms && margin * *tpot_ms < alone.tpot_s * 1e3) {
    return formatted("{:.3g} ms a token is below the {:.3g} ms that this hardware's datasheet allows. {}", *tpot_ms,
                     alone.tpot_s * 1e3, check);
  }
  const std::optional<double> tokens_per_s = row.measured[Quantity::output_rate];
  if (!tokens_per_s || row.workload.rate) return std::nullopt;
  const double most_tokens_per_s = serve(row.deployment, lossless, row.workload).output_tokens_per_s;
  if (*tokens_per_s > margin * most_tokens_per_s) {
    return formatted("{:.0f} tok/s is above the {:.0f} that this hardware's datasheet allows. {}", *tokens_per_s,
                     most_tokens_per_s, check);
  }
  return std::nullopt;
}

std::optional<std::string> impossible_power(const Observation& row) {
  const catalog::Hardware& hardware = row.deployment.hardware;
  if (!hardware.gpu.tdp_w.value) return std::nullopt;
  const double limit_w = hardware.gpus() * *hardware.gpu.tdp_w.value;
  const double power_w = std::max(row.measured[Quantity::power], row.measured[Quantity::idle_power]).value_or(0);
  if (power_w <= 1.1 * limit_w) return std::nullopt;
  return formatted("{:.0f} W is above the {:.0f} W that its GPUs may draw. Give the GPUs' power alone, not the wall's",
                   power_w, limit_w);
}

}  // namespace tokwatt::planner
