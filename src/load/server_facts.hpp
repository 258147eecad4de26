#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "load/endpoint.hpp"

// What a server says of itself, on routes that make it generate nothing.
namespace tokwatt::load {

struct ServerFacts {
  std::string model;
  std::vector<std::string> listed_models;
  std::optional<std::string> version;
  std::optional<int> max_model_len;
  std::string metrics_path;
};

/// Returns once the server has stopped refusing connections and answering "not yet" (5xx), or after `timeout_s`.
void wait_for_server(net::Transport& transport, const Endpoint& endpoint, double timeout_s);

/// `model` is the user's choice, or empty for the server's only one.
ServerFacts ask_server(net::Transport& transport, const Endpoint& endpoint, const std::string& model);

/// Nothing if the server has no tokenizer route. `text` is the inside of a JSON string.
std::optional<int> tokenize(net::Transport& transport, const Endpoint& endpoint, const std::string& model,
                            std::string_view text);

/// The next step for a user whose request got this status. Empty if there is none that fits every cause.
std::string_view remedy_for(int status);

/// The first few, for a message.
std::string model_list(const Endpoint& endpoint, const std::vector<std::string>& models);

}  // namespace tokwatt::load
