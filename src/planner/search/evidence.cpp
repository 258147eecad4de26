#include "planner/search/evidence.hpp"

#include "base/format.hpp"
#include "planner/engines/engine.hpp"

namespace tokwatt::planner {
namespace {

std::string runs_of(int rows) { return formatted("{} measured run{}", rows, rows == 1 ? "" : "s"); }

/// A file from before cases were kept names only its GPUs, and was fitted to vLLM.
Evidence uncounted_evidence(const Coverage& coverage, const Deployment& deployment, const std::string& pair) {
  if (deployment.settings.engine != EngineId::vllm || !coverage.gpus.contains(deployment.hardware.gpu.id))
    return {.rows = 0, .summary = formatted("No measured run of {} stands behind these constants.", pair)};
  return {.support = Support::related,
          .summary = formatted("These constants were fitted to {}, and keep no count of those runs.", pair)};
}

}  // namespace

Evidence evidence_for(const ConstantSet& constants, const Deployment& deployment) {
  const Case asked = case_of(deployment);
  const std::string_view engine = engine_of(deployment).name;
  const std::string pair = formatted("{} on {}", engine, printable(asked.gpu));
  if (constants.simulated) return {.rows = 0, .summary = "These constants were fitted to a simulated server."};
  if (constants.coverage.cases.empty()) return uncounted_evidence(constants.coverage, deployment, pair);

  int of_engine = 0;
  int of_pair = 0;
  int alike = 0;
  bool energy = false;
  std::array<bool, 3> seen{};
  for (const auto& [measured, runs] : constants.coverage.cases) {
    if (measured.engine != asked.engine) continue;
    of_engine += runs.rows;
    if (measured.gpu != asked.gpu) continue;
    of_pair += runs.rows;
    energy = energy || runs.with_power > 0;
    if (measured == asked) alike += runs.rows;
    seen = {seen[0] || measured.kind == asked.kind, seen[1] || measured.weights == asked.weights,
            seen[2] || measured.mtp == asked.mtp};
  }
  if (of_pair == 0) {
    return {.rows = 0,
            .summary = of_engine == 0 ? formatted("No measured run of {} stands behind these constants.", engine)
                                      : formatted("No measured run of {}: extrapolated from {} on other GPUs.", pair,
                                                  runs_of(of_engine))};
  }
  const std::array traits{formatted("a {} model", asked.kind), asked.weights + " weights",
                          std::string(asked.mtp ? "MTP" : "no MTP")};
  const std::string all = formatted("{}, {} and {}", traits[0], traits[1], traits[2]);
  const char* power = energy ? "" : "; none with power";
  if (alike > 0)
    return {Support::measured, alike, energy, formatted("{} of {} with {}{}.", runs_of(alike), pair, all, power)};
  std::vector<std::string> lacking;
  for (std::size_t trait = 0; trait < traits.size(); ++trait) {
    if (!seen[trait]) lacking.push_back(traits[trait]);
  }
  return {Support::related, of_pair, energy,
          formatted("{} of {}, but none with {}{}.", runs_of(of_pair), pair,
                    lacking.empty() ? all + " together" : joined(lacking, " or "), power)};
}

}  // namespace tokwatt::planner
