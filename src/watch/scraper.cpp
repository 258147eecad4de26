#include "watch/scraper.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>

#include "base/format.hpp"
#include "net/fetch.hpp"
#include "net/http_transport.hpp"

namespace tokwatt::watch {

struct Scraper::Inbox {
  std::mutex mutex;
  std::vector<Scrape> scrapes;
  std::atomic<bool> simulated = false;
};

class Scraper::Page final : public sensors::Sensor {
 public:
  Page(ServerAddress address, const SteadyClock& clock, bool with_lengths, std::shared_ptr<Inbox> inbox)
      : address_(std::move(address)),
        clock_(clock),
        transport_(address_.url, clock_),
        names_(watched_names(with_lengths)),
        inbox_(std::move(inbox)) {
    // TensorRT-LLM has the second, and JSON of its own at the first.
    routes_ = {"/metrics", "/prometheus/metrics"};
    if (address_.url.path.ends_with("/metrics")) routes_ = {""};
  }

  void poll(const SteadyClock& /*clock*/, sensors::Poll& /*poll*/) override {
    Scrape scrape = read(routes_.front());
    if (scrape.failure && routes_.size() > 1) {
      if (Scrape other = read(routes_.back()); !other.failure) {
        scrape = std::move(other);
        routes_.erase(routes_.begin());
      }
    }
    if (!scrape.failure) routes_.resize(1);
    scrape.time_s = clock_.now_s();
    const std::lock_guard lock(inbox_->mutex);
    inbox_->scrapes.push_back(std::move(scrape));
  }

 private:
  Scrape read(std::string_view route) {
    constexpr double timeout_s = 3;
    constexpr std::size_t most_bytes = 16 << 20;
    const net::Fetched page = net::fetch(
        transport_, {.target = address_.url.target(route), .headers = address_.headers}, timeout_s, most_bytes);
    if (page.failure) return {.failure = "could not be read: " + printable(page.failure->message)};
    if (!page.ok()) return {.failure = formatted("answered with status {} for its metrics", page.status)};
    if (page.body.starts_with("tokwatt_simulated_server")) inbox_->simulated = true;
    Scrape scrape{.values = sensors::parse_exposition(
                      page.body, [&](std::string_view name) { return std::ranges::count(names_, name) > 0; })};
    if (!has_token_counters(scrape.values)) scrape.failure = "gave no counters of tokens";
    return scrape;
  }

  ServerAddress address_;
  SteadyClock clock_;
  net::HttpTransport transport_;
  std::vector<std::string_view> names_;
  std::vector<std::string_view> routes_;
  std::shared_ptr<Inbox> inbox_;
};

Scraper::Scraper(const ServerAddress& address, const SteadyClock& clock, double period_s, bool with_lengths)
    : name_(address.url.shown()),
      inbox_(std::make_shared<Inbox>()),
      extra_page_(std::make_unique<Page>(address, clock, with_lengths, inbox_)) {
  scrape_now();
  auto page = std::make_unique<Page>(address, clock, with_lengths, inbox_);
  page->cadence.poll_s = period_s;
  sampler_.emplace(std::move(page), clock);
}

void Scraper::scrape_now() {
  sensors::Poll unused;
  extra_page_->poll(SteadyClock(), unused);
}

std::vector<Scrape> Scraper::take() {
  sampler_->take();
  const std::lock_guard lock(inbox_->mutex);
  return std::exchange(inbox_->scrapes, {});
}

bool Scraper::simulated() const { return inbox_->simulated; }

}  // namespace tokwatt::watch
