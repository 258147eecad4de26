#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "net/transport.hpp"
#include "net/url.hpp"

namespace tokwatt::load {

/// Where a server is, and what lets a request in. It holds secrets: store and print only `url.shown()`.
struct Endpoint {
  net::Url url;                      ///< the server's root, without /v1
  std::optional<std::string> route;  ///< replaces the API's usual one
  std::vector<std::pair<std::string, std::string>> headers;
  std::vector<std::string> other_secrets;  ///< from the extra body

  /// `path` is from the root: "/metrics", "/v1/models".
  [[nodiscard]] net::HttpRequest get(std::string_view path) const;
  [[nodiscard]] net::HttpRequest post(std::string_view path, std::string json) const;
  /// A server's words on one line, with any secret that they repeat blanked out.
  [[nodiscard]] std::string quoted(std::string_view text) const;
};

/// The server at `url`, which may end in /v1 or in a whole route, with the key from OPENAI_API_KEY if that is set.
Endpoint endpoint_at(std::string_view url);

}  // namespace tokwatt::load
