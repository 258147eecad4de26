#include "load/endpoint.hpp"

#include <strings.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.hpp"
#include "base/format.hpp"

namespace tokwatt::load {
namespace {

// Blanking out "1" or "json" would garble a message and hide nothing.
constexpr std::size_t shortest_secret = 6;

/// Blanks out the whole of `secret`, then each part of it: a server may repeat "KEY" of "Bearer KEY" or "a=KEY&b=2".
void blank_out(std::string& text, std::string_view secret, std::string_view separators) {
  for (std::size_t at = 0; secret.size() >= shortest_secret && (at = text.find(secret, at)) != std::string::npos;
       at += 8) {
    text.replace(at, secret.size(), "[hidden]");
  }
  for (std::size_t from = 0; !separators.empty() && from < secret.size();) {
    const std::size_t to = std::min(secret.find_first_of(separators, from), secret.size());
    const std::string_view part = secret.substr(from, to - from);
    if (part != "Bearer") blank_out(text, part, "");
    from = to + 1;
  }
}

}  // namespace

net::HttpRequest Endpoint::get(std::string_view path) const { return {.target = url.target(path), .headers = headers}; }

net::HttpRequest Endpoint::post(std::string_view path, std::string json) const {
  net::HttpRequest request{.method = "POST", .target = url.target(path), .headers = headers, .body = std::move(json)};
  const auto names_type = [](const auto& header) { return strcasecmp(header.first.c_str(), "Content-Type") == 0; };
  if (std::none_of(headers.begin(), headers.end(), names_type)) {
    request.headers.emplace_back("Content-Type", "application/json");
  }
  return request;
}

std::string Endpoint::quoted(std::string_view text) const {
  constexpr std::size_t searched_bytes = 64 << 10;
  std::string safe(text.substr(0, searched_bytes));
  for (const auto& [name, value] : headers) blank_out(safe, value, " ;=");
  blank_out(safe, url.credentials, ":");
  blank_out(safe, url.basic_authorization(), " ");
  blank_out(safe, url.query, "&=");
  for (const std::string& secret : other_secrets) blank_out(safe, secret, "");
  safe.erase(safe.find_last_not_of(" \r\n") + 1);
  return printable(safe, 500);
}

Endpoint endpoint_at(std::string_view url) {
  Endpoint endpoint{.url = net::parse_url(url)};
  std::string& path = endpoint.url.path;
  for (const std::string_view route :
       {"/v1/chat/completions", "/v1/completions", "/v1/embeddings", "/v1/models", "/v1"}) {
    if (!path.ends_with(route)) continue;
    path.resize(path.size() - route.size());
    break;
  }
  const char* setting = std::getenv("OPENAI_API_KEY");
  std::string key = setting != nullptr ? setting : "";
  // A key read from a file often keeps its line end.
  key.erase(key.find_last_not_of(" \t\r\n") + 1);
  if (printable(key, key.size()) != key) throw InputError("OPENAI_API_KEY holds a control character. Set it again.");
  if (!key.empty() && endpoint.url.credentials.empty()) endpoint.headers.emplace_back("Authorization", "Bearer " + key);
  return endpoint;
}

}  // namespace tokwatt::load
