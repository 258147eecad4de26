#include "watch/scraper.hpp"

#include <algorithm>
#include <utility>

#include "base/format.hpp"
#include "net/fetch.hpp"
#include "net/http_transport.hpp"

namespace tokwatt::watch {

class Scraper::Page {
 public:
  Page(ServerAddress address, const SteadyClock& clock, bool with_lengths)
      : address_(std::move(address)),
        clock_(clock),
        transport_(address_.url, clock_),
        names_(watched_names(with_lengths)) {
    // TensorRT-LLM has the second, and JSON of its own at the first.
    routes_ = {"/metrics", "/prometheus/metrics"};
    if (address_.url.path.ends_with("/metrics")) routes_ = {""};
  }

  Scrape scrape() {
    Scrape scrape = read(routes_.front());
    if (scrape.values.empty() && routes_.size() > 1) {
      if (Scrape other = read(routes_.back()); !other.values.empty()) {
        scrape = std::move(other);
        routes_.erase(routes_.begin());
      }
    }
    if (!scrape.values.empty()) routes_.resize(1);
    scrape.time_s = clock_.now_s();
    return scrape;
  }

 private:
  Scrape read(std::string_view route) try {
    constexpr double timeout_s = 3;
    constexpr std::size_t most_bytes = 16 << 20;
    const net::Fetched page = net::fetch(
        transport_, {.target = address_.url.target(route), .headers = address_.headers}, timeout_s, most_bytes);
    if (page.failure) return {.failure = "could not be read: " + printable(page.failure->message)};
    if (!page.ok()) return {.failure = formatted("answered with status {} for its metrics", page.status)};
    const auto is_watched = [&](std::string_view name) { return std::ranges::count(names_, name) > 0; };
    return {.values = sensors::parse_exposition(page.body, is_watched),
            .simulated = page.body.starts_with("tokwatt_simulated_server")};
  } catch (const std::exception& error) {
    return {.failure = "could not be read: " + printable(error.what())};
  }

  ServerAddress address_;
  SteadyClock clock_;
  net::HttpTransport transport_;
  std::vector<std::string_view> names_;
  std::vector<std::string_view> routes_;
};

Scraper::Scraper(const ServerAddress& address, const SteadyClock& clock, double period_s, bool with_lengths)
    : name_(address.url.shown()),
      page_(std::make_shared<Page>(address, clock, with_lengths)),
      scrapes_{page_->scrape()},
      poller_([page = std::make_shared<Page>(address, clock, with_lengths)] { return page->scrape(); }, period_s,
              clock) {}

void Scraper::scrape_now() { scrapes_.push_back(page_->scrape()); }

std::vector<Scrape> Scraper::take() {
  std::ranges::move(poller_.take(), std::back_inserter(scrapes_));
  std::ranges::stable_sort(scrapes_, {}, &Scrape::time_s);
  return std::exchange(scrapes_, {});
}

}  // namespace tokwatt::watch
