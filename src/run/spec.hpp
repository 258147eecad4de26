#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "run/patch.hpp"
#include "run/rate_search.hpp"
#include "run/server_load.hpp"
#include "sensors/live_meter.hpp"

namespace tokwatt::run {

/// Where a run takes place. All of it may change on a resume.
struct Site {
  bool demo = false;
  std::optional<std::string> demo_gpu;
  std::optional<load::Endpoint> endpoint;  ///< holds the secrets, and is never stored
  sensors::SensorChoice sensors;
  int threads = 1;
  double ready_timeout_s = 0;
  std::optional<int> demo_kv_tokens;
  std::optional<double> demo_power_limit_w;
  std::optional<int> demo_max_num_seqs;
  std::optional<int> demo_max_batched_tokens;
};

/// How each level is measured and judged.
struct Method {
  double idle_s = 0;
  LevelSpec pattern;                  ///< the phases of every level, with no load chosen yet
  std::vector<LevelSpec> levels;      ///< none for a search, or where a study's grid is to give them
  std::optional<SearchRules> search;  ///< --rate auto
  Targets targets;
};

/// A run with nothing left open: the defaults, and any file of them, are already applied.
struct RunSpec {
  Site site;
  Work work;
  Method method;
  std::string server_name;             ///< a protocol's name for it
  std::string deployment_json = "{}";  ///< what serves, in the planner's terms
  std::string note;
  std::optional<double> price_per_kwh;
  std::optional<double> co2_g_per_kwh;
  std::string method_json;  ///< all that decides the figures, as a recording holds it
  std::vector<Warning> warnings;
};

/// Later layers outrank earlier ones. Throws InputError, naming the flag at fault.
RunSpec resolve(std::span<const RunPatch> layers);
inline RunSpec resolve(const RunPatch& patch) { return resolve({&patch, 1}); }

/// Throws InputError unless the site names one server to measure. A dry run needs none.
void check_site(const Site& site);

}  // namespace tokwatt::run
