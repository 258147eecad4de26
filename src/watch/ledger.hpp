#pragma once

#include <array>
#include <cmath>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "watch/blocks.hpp"
#include "watch/device_track.hpp"
#include "watch/server_track.hpp"

namespace tokwatt::watch {

/// Why a step was not counted. With several causes, the first of these is given.
enum class Cause { server, sensor, readings };
inline constexpr std::array cause_names{"server", "sensor", "readings"};

struct Uncounted {
  double seconds = 0;
  std::string first_trouble;
};

struct Source {
  std::string kind;  ///< server, gpu or cpu
  std::string name;
  bool up = false;
  std::string trouble;
};

/// Counts energy and tokens step by step. A step counts for both or for neither, so that their ratio stays true
/// whatever fails. It has no clock and no I/O, and its memory does not grow.
class Ledger {
 public:
  /// The metered GPUs count, or the CPUs if there is none. Throws InputError if nothing is metered.
  Ledger(const std::vector<Device>& devices, double step_s);

  /// Every server that is expected must report for a step to count.
  /// Its scrapes come every `period_s`, or at a period to be learnt from them.
  void expect_server(const std::string& name, std::optional<double> period_s);
  /// One that was not expected may come and go, as a pod does: as many must report as have done so together for long.
  void take(const std::string& server, const Scrape& scrape);
  void take(const DeviceSample& sample);

  /// Whether every source has given enough for a step from now on to count.
  [[nodiscard]] bool ready() const;
  void begin_at(double time_s) { settled_s_ = time_s; }
  void end_at(double time_s) { end_s_ = time_s; }
  /// Accounts for each step whose readings have all come, or cannot be expected any more.
  void settle(double now_s);
  [[nodiscard]] bool ended() const { return settled_s_ >= end_s_; }

  [[nodiscard]] const Totals& totals() const { return totals_; }
  /// The same, or nothing where a sensor was so seldom believable that what passed its checks did so by luck.
  [[nodiscard]] Totals credible_totals() const;
  [[nodiscard]] const std::map<std::string, ServerTrack>& servers() const { return servers_; }
  /// Whether more servers came to report than when the count began.
  [[nodiscard]] bool servers_grew() const { return servers_grew_; }
  /// Of about the last minute.
  [[nodiscard]] Totals recent() const;
  [[nodiscard]] const std::array<Uncounted, cause_names.size()>& uncounted() const { return uncounted_; }
  [[nodiscard]] double seconds() const;
  /// The share of the time that was counted.
  [[nodiscard]] std::optional<double> coverage() const {
    return seconds() > 0 ? std::optional(totals_.seconds / seconds()) : std::nullopt;
  }
  [[nodiscard]] const std::vector<Totals>& blocks() const { return blocks_.whole(); }
  [[nodiscard]] const LengthCounts& lengths() const { return lengths_; }
  [[nodiscard]] std::optional<double> peak_requests_per_s() const { return peak_requests_per_s_; }
  [[nodiscard]] double update_period_s() const;
  [[nodiscard]] std::vector<Device> devices() const;
  [[nodiscard]] std::vector<Source> sources(double now_s) const;

 private:
  struct Metered {
    int number = 0;
    DeviceTrack track;
    std::string trouble = "has not been read yet";  ///< empty if its last step was good
  };

  struct Step {
    Span span;
    double output_tokens = 0;  ///< as far as they are known
    std::optional<Totals> counted;
  };

  void account(Span span);
  /// Adds the servers' work, and returns the trouble if it is not all of it.
  std::optional<std::string> add_work(Span span, Totals& step);
  /// Adds the devices' energy, and returns the first that has none.
  std::optional<StepEnergy> add_energy(Span span, Totals& step);
  void count(const Totals& step);

  double step_s_;
  double settled_s_ = HUGE_VAL;
  double end_s_ = HUGE_VAL;
  std::vector<Metered> devices_;
  std::map<std::string, ServerTrack> servers_;
  std::size_t servers_needed_ = 0;
  double more_servers_s_ = 0;  ///< for how long more than that have reported
  bool servers_grew_ = false;
  std::deque<Step> recent_;
  Totals totals_;
  std::array<Uncounted, cause_names.size()> uncounted_;
  Blocks blocks_;
  LengthCounts lengths_;
  std::deque<std::pair<double, double>> arrivals_{
      {0, 0}};  ///< counted seconds and requests so far, back to a minute ago
  std::optional<double> peak_requests_per_s_;
};

}  // namespace tokwatt::watch
