#pragma once

#include <cstdint>

#include "base/json_fwd.hpp"
#include "load/handshake.hpp"
#include "sensors/survey.hpp"

namespace tokwatt::cli {

struct ServerCheck {
  std::string url;
  std::optional<std::string> problem;
  load::ServerInfo info;
  std::vector<std::string> metrics;
};

/// What `doctor` found.
struct Diagnosis {
  std::vector<sensors::Survey> sensors;
  std::optional<ServerCheck> server;
  std::uint64_t open_files_limit = 0;
  std::string next_command;
};

std::string diagnosis_text(const Diagnosis& diagnosis);
Json diagnosis_json(const Diagnosis& diagnosis);

}  // namespace tokwatt::cli
