#pragma once

#include <memory>
#include <string>
#include <vector>

#include "net/url.hpp"
#include "sensors/poller.hpp"
#include "watch/server_track.hpp"

namespace tokwatt::watch {

/// Where a server is. It holds secrets: print only `url.shown()`.
struct ServerAddress {
  net::Url url;  ///< its root, or its page of metrics if the path ends in /metrics
  std::vector<std::pair<std::string, std::string>> headers;
};

/// Reads one server's metrics on a thread of its own, and asks nothing else of it.
class Scraper {
 public:
  /// The first scrape is made before this returns.
  Scraper(const ServerAddress& address, const SteadyClock& clock, double period_s, bool with_lengths);

  /// One more at once, beside those that come each period.
  void scrape_now();
  /// Every scrape since the last call.
  std::vector<Scrape> take();
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  class Page;

  std::string name_;
  std::shared_ptr<Page> page_;  ///< the poller's thread has another
  std::vector<Scrape> scrapes_;
  sensors::Poller<Scrape> poller_;
};

}  // namespace tokwatt::watch
