#include "planner/search/pools_evidence.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/json.hpp"
#include "planner/engines/engine.hpp"
#include "planner/search/bands.hpp"

namespace tokwatt::planner {
namespace embedded {
std::string_view pools_accuracy_json();
}

namespace {

/// What bench/planner/pools.py found.
const Json& pools_record() {
  static const Json record = parse_json(embedded::pools_accuracy_json(), "the accuracy of pools");
  return record;
}

}  // namespace

Accuracy pools_accuracy(const ConstantSet& constants, const Deployment& decode) {
  constexpr double beyond_any_batch = 1e9;
  Accuracy accuracy = accuracy_for(constants, decode, beyond_any_batch, 0);
  for (const Quantity quantity : {Quantity::tpot, Quantity::ttft, Quantity::output_rate}) {
    const Json& of_pools = pools_record().at("accuracy").at(name_of(quantity));
    const Errors measured{of_pools.at("points"), of_pools.at("mean"), of_pools.at("median"),
                          of_pools.at("p90"),    of_pools.at("low"),  of_pools.at("high")};
    // Those were of the default constants. Others are no surer of pools than of one server.
    Errors& errors = accuracy[quantity].emplace(accuracy[quantity].value_or(measured));
    if (constants.name == "default") errors = measured;
    errors.median = std::max(errors.median, measured.median);
    errors.low = std::min(errors.low, measured.low);
    errors.high = std::max(errors.high, measured.high);
  }
  if (auto& energy = accuracy[Quantity::j_per_token]) {
    // It is power over throughput, and no power of pools was measured.
    energy->low = std::min(energy->low, 1 / accuracy[Quantity::output_rate]->high);
    energy->high = std::max(energy->high, 1 / accuracy[Quantity::output_rate]->low);
  }
  return accuracy;
}

Evidence pools_evidence(const ConstantSet& constants, const Deployment& decode) {
  Evidence evidence = evidence_for(constants, decode);
  const EngineProfile& engine = engine_of(decode);
  const int rows = pools_record().at("rows").value(formatted("{} {}", engine.key, decode.hardware.gpu.id), 0);
  evidence.energy_measured = false;
  if (rows > 0) {
    evidence.support = std::min(evidence.support, Support::related);
    evidence.rows = evidence.rows.value_or(0) + rows;
    evidence.summary =
        formatted("Checked against, but not fitted to, {} run{} of separate pools with {} on {}; none with power.",
                  rows, rows == 1 ? "" : "s", engine.name, decode.hardware.gpu.id);
  } else {
    evidence.support = std::max(evidence.support, Support::related);
    evidence.summary += " No run of separate pools has this engine and GPU.";
  }
  return evidence;
}

}  // namespace tokwatt::planner
