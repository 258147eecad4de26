#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/result.hpp"
#include "planner/search/resolve.hpp"

// A run and its levels in the planner's terms.
namespace tokwatt::calibrate {

/// How the command at hand takes what a run does not record: --model ID, or --deployment model=ID.
enum class Spelling { flags, deployment_pairs };

struct ServedDeployment {
  planner::Question request;
  planner::Deployment deployment;
  planner::ConstantSet constants;
  std::vector<Warning> warnings;
  std::string settings_json;  ///< those of the run that were in force
};

/// What a segment's served model and GPUs show, then its --deployment, then `flags`.
/// Throws InputError if the model, the GPU or the layout stays unknown, or the deployment would not start.
ServedDeployment served_deployment(const Segment& server, const planner::Question& flags, Spelling spelling);

/// The deployments of a run's levels, each worked out once.
class ServedDeployments {
 public:
  ServedDeployments(const RunInfo& info, planner::Question flags, Spelling spelling)
      : info_(&info), flags_(std::move(flags)), spelling_(spelling) {}

  /// Throws InputError as served_deployment() does, naming the server where a study has several.
  const ServedDeployment& of(const Level& level);
  /// Those of the deployments asked for so far, each once.
  [[nodiscard]] std::vector<Warning> warnings() const;

 private:
  const RunInfo* info_;
  planner::Question flags_;
  Spelling spelling_;
  std::map<int, ServedDeployment> by_segment_;
};

/// The metered GPUs' mean power, if they are as many as the deployment has and the level's energy can be trusted.
std::optional<double> trusted_power_w(const analysis::LevelResult& level, const planner::Deployment& deployment);

}  // namespace tokwatt::calibrate
