#include "planner/search/limits.hpp"

#include <cmath>

#include "base/format.hpp"
#include "planner/engines/prefix_cache.hpp"

namespace tokwatt::planner {
namespace {

/// "; --kv fp8 holds 440", if that is clearly more than `now`.
template <typename Count>
std::string with_narrower_cache(Deployment deployment, const Constants& constants, Scripts& scripts, double now,
                                Count count) {
  if (!catalog::is_16_bit(deployment.settings.kv)) return "";
  deployment.settings.kv = catalog::Format::fp8;
  deployment.settings.kv_bytes_per_element = 1;
  const double then = std::floor(count(ServiceModel(deployment, constants, scripts))) * deployment.layout.dp;
  return then > 1.1 * now ? formatted("; --kv fp8 holds {:.0f}", then) : "";
}

Constraint full_load_limit(const Plan& plan, const ServiceModel& model, Scripts& scripts, const Constants& constants) {
  const Deployment& deployment = plan.deployment;
  const Simulation& full = model.capacity().backlogged;
  const double replicas = deployment.layout.dp;
  const double streaming = model.engine().streaming_s(full.streamed) / full.means.mean_step.seconds;
  if (plan.workload.cap && full.means.waiting < 0.5) {
    return {"cap", formatted("--max-concurrency {:g} is reached before the server is full.", *plan.workload.cap)};
  }
  if (streaming > 0.9) {
    return {"api_server", formatted("At full load, streaming {:.0f} tok/s takes all the API server's time; "
                                    "--stream-interval or --api-server-count lifts that.",
                                    full.means.output_tokens_per_s * replicas)};
  }
  if (full.awaited == Awaited::place) {
    return {"max_num_seqs", formatted("At full load, {:.0f} requests run, which is all that --max-num-seqs allows.",
                                      deployment.settings.max_num_seqs * replicas)};
  }
  if (full.awaited == Awaited::memory) {
    const double held = std::floor(model.requests_held()) * replicas;
    const auto requests_held = [](const ServiceModel& other) { return other.requests_held(); };
    return {"kv_pool", formatted("At full load, the KV pool runs out at about {:.0f} running requests{}.", held,
                                 with_narrower_cache(deployment, constants, scripts, held, requests_held))};
  }
  return {"prompts", formatted("At full load, every step is full of prompts, at --max-num-batched-tokens {}.",
                               deployment.settings.max_num_batched_tokens)};
}

}  // namespace

std::vector<Constraint> limits_of(const Plan& plan, const ServiceModel& model, Scripts& scripts,
                                  const Constants& constants) {
  const Deployment& deployment = plan.deployment;
  std::vector<Constraint> limits;
  if (const std::optional<double> cached = model.conversations_cached()) {
    const double held = std::floor(*cached) * deployment.layout.dp;
    const auto count = [](const ServiceModel& other) { return *other.conversations_cached(); };
    limits.push_back({"eviction", formatted("Idle conversations are evicted above about {:.0f} open at once{}.", held,
                                            with_narrower_cache(deployment, constants, scripts, held, count))});
  } else if (model.script().repeats() && !caches_prefixes(deployment)) {
    limits.push_back({"no_prefix_cache", deployment.settings.prefix_caching
                                             ? "Prefix caching is off, so every prompt is read from its start."
                                             : "No prefixes of a model with recurrent layers are cached without "
                                               "--enable-prefix-caching, so every prompt is read from its start."});
  }
  limits.push_back(full_load_limit(plan, model, scripts, constants));
  return limits;
}

}  // namespace tokwatt::planner
