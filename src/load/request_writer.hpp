#pragma once

#include <string>
#include <string_view>

#include "load/endpoint.hpp"
#include "load/prompts.hpp"
#include "load/workload.hpp"

namespace tokwatt::load {

/// All that a conversation has said, as the JSON that is sent, so that a turn costs only a copy.
struct History {
  std::string json;       ///< the inside of the prompt's string, or of the list of messages
  bool is_value = false;  ///< `json` is the prompt's whole value instead: token ids, or a batch to embed
  const workload::DatasetPrompt* source = nullptr;  ///< whose tools and other fields go with it
};

/// Writes a workload's HTTP requests. What they have in common is turned into JSON once.
class RequestWriter {
 public:
  RequestWriter(const Endpoint& endpoint, const Workload& workload);

  [[nodiscard]] History begin(TurnContent turn) const;
  /// `answer` is the server's own text, which may hold anything.
  void add_turn(History& history, std::string_view answer, TurnContent turn) const;
  [[nodiscard]] net::HttpRequest write(const History& history, int max_tokens) const;
  [[nodiscard]] const std::string& route() const { return route_; }

 private:
  Api api_;
  std::string route_;
  net::HttpRequest common_;
  std::string opening_without_ignore_eos_;
  const char* limit_name_;
};

}  // namespace tokwatt::load
