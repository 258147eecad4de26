#pragma once

#include "base/error.hpp"
#include "base/format.hpp"
#include "net/fetch.hpp"
#include "net/http_transport.hpp"

namespace tokwatt::sensors {

/// Fetches pages from one exporter or Prometheus server, over a connection that is kept.
class HttpSource {
 public:
  explicit HttpSource(net::Url url) : url_(std::move(url)), transport_(url_, clock_) {}

  [[nodiscard]] const net::Url& url() const { return url_; }

  /// Throws RunError.
  std::string get(std::string target) { return get(net::HttpRequest{.target = std::move(target)}); }
  std::string get(net::HttpRequest request) {
    constexpr std::size_t max_bytes = std::size_t{64} << 20;
    net::Fetched page = net::fetch(transport_, std::move(request), timeout_s, max_bytes);
    if (page.failure) throw RunError(formatted("cannot read {}: {}", url_.shown(), page.failure->message));
    if (page.ok()) return std::move(page.body);
    // Prometheus explains a bad query in the body.
    throw RunError(formatted("{} answered with status {}.{}", url_.shown(), page.status,
                             page.status == 400 || page.status == 422 ? " " + printable(page.body) : ""));
  }

  double timeout_s = 5;

 private:
  net::Url url_;
  SteadyClock clock_;
  net::HttpTransport transport_;
};

}  // namespace tokwatt::sensors
