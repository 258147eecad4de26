#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "recording/types.hpp"
#include "sensors/exposition.hpp"
#include "watch/counter_checks.hpp"
#include "watch/totals.hpp"

namespace tokwatt::watch {

/// One reading of a server's metrics.
struct Scrape {
  double time_s = 0;
  std::vector<sensors::Exposed> values;
  std::optional<std::string> failure;
  bool simulated = false;  ///< the page is that of `tokwatt simulate`
};

/// The engines' metrics that watching reads. The histograms of lengths are many series, so they are optional.
std::vector<std::string_view> watched_names(bool with_lengths);

/// Requests by the bucket that their length fell in: how many had up to each number of tokens.
struct LengthCounts {
  std::map<double, double> input;
  std::map<double, double> output;
};

struct Served {
  Work work;
  double busy_s = 0;
};

/// Turns one server's counters into the work between each two scrapes, where nothing broke the count.
class ServerTrack {
 public:
  /// Scrapes come every `period_s`, or at a period to be learnt from them.
  explicit ServerTrack(std::optional<double> period_s) : fixed_period_s_(period_s) {}

  void take(const Scrape& scrape, LengthCounts& lengths);

  /// Whether a scrape that the span needs may yet come.
  [[nodiscard]] bool awaits(Span span, double now_s) const;
  /// Unknown unless the counters account for the whole span.
  [[nodiscard]] std::optional<Served> served_in(Span span) const;
  /// Whether no request ran in the span, as far as it has been read.
  [[nodiscard]] bool rested_in(Span span) const;
  void forget_before(double time_s);

  /// Whether it answers, with counters that are believed.
  [[nodiscard]] bool up(double now_s) const { return believed_ && now_s - *heard_s_ <= tolerated_gap_s(); }
  [[nodiscard]] bool was_heard() const { return heard_s_.has_value(); }
  /// The longest that requests ran with no token counted, if that was longer than this engine's answers explain.
  [[nodiscard]] double overdue_s() const { return overdue_s_; }
  /// Why the count last broke.
  [[nodiscard]] const std::string& trouble() const { return trouble_; }

 private:
  struct Stretch {
    Span span;
    Work work;
    double busy_share = 0;
  };

  static Stretch stretch_between(const CounterReading& last, const CounterReading& reading);
  [[nodiscard]] double tolerated_gap_s() const;

  std::optional<double> fixed_period_s_;
  std::deque<double> gaps_s_;
  std::optional<double> heard_s_;  ///< the last scrape, failed or not
  bool answered_ = false;          ///< these two are of that scrape
  bool believed_ = false;
  std::optional<CounterReading> last_;  ///< of the last scrape that had counters
  CounterChecks checks_;
  double overdue_s_ = 0;
  std::deque<Stretch> stretches_;
  std::string trouble_ = "gave no reading for that time";
};

}  // namespace tokwatt::watch
