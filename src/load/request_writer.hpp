#pragma once

#include <string>
#include <string_view>

#include "load/endpoint.hpp"
#include "load/workload.hpp"

namespace tokwatt::load {

/// Writes a workload's HTTP requests. What they have in common is turned into JSON once.
class RequestWriter {
 public:
  RequestWriter(const Endpoint& endpoint, const Workload& workload);

  /// `text` is the inside of a JSON string. `source` gives the rest of a conversation.
  [[nodiscard]] net::HttpRequest write(std::string_view text, int max_tokens,
                                       const workload::DatasetPrompt* source = nullptr) const;
  [[nodiscard]] const std::string& route() const { return route_; }

 private:
  Api api_;
  std::string route_;
  net::HttpRequest common_;
};

}  // namespace tokwatt::load
