#pragma once

#include <string>
#include <string_view>

#include "load/endpoint.hpp"
#include "load/workload.hpp"

namespace tokwatt::load {

/// All that a conversation has said, as the JSON that is sent, so that a turn costs only a copy.
struct History {
  std::string json;  ///< the inside of the prompt's string, or of the list of messages
};

/// Writes a workload's HTTP requests. What they have in common is turned into JSON once.
class RequestWriter {
 public:
  RequestWriter(const Endpoint& endpoint, const Workload& workload);

  /// `text` is the inside of a JSON string. `source` gives the messages after it.
  [[nodiscard]] History begin(std::string text, const workload::DatasetPrompt* source = nullptr) const;
  /// `answer` is the server's own text, which may hold anything.
  void add_turn(History& history, std::string_view answer, std::string_view text) const;
  [[nodiscard]] net::HttpRequest write(const History& history, int max_tokens) const;
  [[nodiscard]] const std::string& route() const { return route_; }

 private:
  Api api_;
  std::string route_;
  net::HttpRequest common_;
};

}  // namespace tokwatt::load
