#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "load/endpoint.hpp"
#include "load/workload.hpp"

namespace tokwatt::load {

struct ServerInfo {
  std::string model;
  std::optional<std::string> version;  ///< with the engine's name where it gives one: "vllm 0.11.0"
  std::optional<int> max_model_len;
  bool reports_usage = false;
  std::string prompts_sized_by;          ///< "usage", "tokenizer" or "estimate"
  std::int64_t trial_output_tokens = 0;  ///< what the handshake itself made the server generate
  std::vector<Warning> warnings;
  std::string metrics_path = "/metrics";  ///< where it serves Prometheus text, if it does
};

/// Checks with a few short requests that the server can serve the workload, and fills in its model and prompt scale.
/// Throws RunError when the server is at fault, and InputError when the workload is.
ServerInfo handshake(net::Transport& transport, const Endpoint& endpoint, Workload& workload);

}  // namespace tokwatt::load
