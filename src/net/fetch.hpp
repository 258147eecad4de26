#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>

#include "net/transport.hpp"

namespace tokwatt::net {

struct Fetched {
  int status = 0;  ///< 0 if none came
  std::string body;
  double time_s = 0;                                ///< when it ended
  std::optional<Failure> failure;                   ///< `timed_out` past the time limit, `broken` past the size limit
  std::map<std::string, std::string> headers = {};  ///< by their names in lower case

  /// Empty if there is none.
  [[nodiscard]] std::string header(const std::string& name) const {
    return headers.contains(name) ? headers.at(name) : "";
  }
  [[nodiscard]] bool ok() const { return !failure && status / 100 == 2; }
};

/// Runs the transport until one whole response has come. Does not throw. Not for use inside a handler or timer.
Fetched fetch(Transport& transport, HttpRequest request, double timeout_s, std::size_t max_bytes);

}  // namespace tokwatt::net
