#pragma once

#include <filesystem>
#include <map>

#include "analysis/diff.hpp"
#include "analysis/thermal_study.hpp"
#include "analysis/window_study.hpp"
#include "run/patch.hpp"
#include "study/server_process.hpp"

namespace tokwatt::study {

enum class Kind { window, thermal, compare };

/// Where a file sets each flag, to stand before a refusal: "study.yaml, line 9: measure/window: ".
using Places = std::map<std::string, std::string>;

struct Server {
  std::string name;
  std::optional<ServerCommands> commands;  ///< absent for a server that is running already
  run::RunPatch measure;                   ///< over the protocol's own
  Places places;
};

/// The load of the thermal-stress arm: a full batch of long prompts, which keeps the GPU at its power limit.
struct StressLoad {
  int concurrency = 128;
  int input_tokens = 2048;
  int output_tokens = 64;
};

/// A pre-registered study. docs/studies.md describes the file.
struct Protocol {
  std::string name;
  Kind kind = Kind::compare;
  std::vector<std::string> hypotheses;
  std::vector<std::string> decision_rules;

  std::vector<double> rates;
  std::vector<int> concurrencies;
  std::vector<Arm> arms;
  int repeats = 1;
  bool shuffle = false;
  StressLoad stress;

  analysis::WindowRules window;
  analysis::ThermalRules thermal;
  analysis::DiffRules diff;

  run::RunPatch measure;  ///< with the published timing of its kind filled in
  std::vector<Server> servers;
  std::vector<std::string> deviations;

  std::string registered_json;  ///< the file but for its deviations and any secret, with its keys in order
  std::string sha256;           ///< of `registered_json`
  Places places;                ///< of `measure`
};

/// Throws InputError with the file, the line and the cause.
Protocol read_protocol(const std::filesystem::path& path);

/// The protocol as the run registered it; nothing for a run that is no study.
std::optional<Protocol> registered_protocol(const RunInfo& info);

}  // namespace tokwatt::study
