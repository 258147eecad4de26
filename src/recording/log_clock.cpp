#include "recording/log_clock.hpp"

#include "base/format.hpp"
#include "recording/dmon.hpp"
#include "recording/outline.hpp"
#include "recording/timestamp.hpp"

namespace tokwatt::recording {
namespace {

constexpr double unix_time_from_s = 1e9;
constexpr double day_s = 86400;
/// A log without dates is taken to begin in the 23 hours before the traffic, or in the hour after.
constexpr double longest_lead_s = day_s - 3600;

std::optional<double> parse_time_of_day(std::string_view text) {
  return parse_timestamp(formatted("1970/01/01 {}", text));
}

}  // namespace

LogClock::LogClock(const Table& table, std::string clock_offset, double traffic_start_s)
    : table_(table),
      clock_offset_(std::move(clock_offset)),
      traffic_start_s_(traffic_start_s),
      column_(table.require({"timestamp", time_of_day_column})),
      has_dates_(table.find({"timestamp"}).has_value()) {}

double LogClock::time_s() {
  const std::string_view text = table_.text(column_);
  const std::optional<double> logged_s = has_dates_ ? parse_timestamp(text) : parse_time_of_day(text);
  if (!logged_s) {
    table_.fail(column_, formatted("is not a time such as {}. A spreadsheet rewrites these: use the log as nvidia-smi "
                                   "saved it.",
                                   has_dates_ ? "2026/12/25 16:56:15.150" : "16:56:15"));
  }
  if (!zero_s_) find_zero(*logged_s);
  const double dated_s = has_dates_ ? *logged_s : with_day(*logged_s);
  return std::round((dated_s - *zero_s_) * 1e5) / 1e5;  // a Unix time's last bits are noise
}

void LogClock::find_zero(double first_row_s) {
  first_s_ = last_s_ = first_row_s;
  zero_s_ = parse_timestamp(clock_offset_);
  if (!zero_s_ && !has_dates_) zero_s_ = parse_time_of_day(clock_offset_);
  if (!zero_s_) {
    zero_s_ = parse_number(clock_offset_);
    if (!zero_s_ || std::abs(*zero_s_) > max_time_s) {
      throw InputError(formatted(
          "{} has a clock of its own, which starts at {}. Say where time 0 of the requests falls: "
          "--clock-offset '{}' in that clock, or --clock-offset SECONDS after its first row.",
          table_.origin(), printable(table_.text(column_)), has_dates_ ? "YYYY/MM/DD HH:MM:SS.s" : "HH:MM:SS.s"));
    }
    if (traffic_start_s_ <= unix_time_from_s) {
      *zero_s_ += first_row_s;
      return;
    }
  }
  if (has_dates_) return;
  day_is_inferred_ = true;
  const double earliest_s = *zero_s_ + traffic_start_s_ - longest_lead_s;
  first_s_ = last_s_ = first_row_s + day_s * std::ceil((earliest_s - first_row_s) / day_s);
}

/// The day that puts it nearest to the row before.
double LogClock::with_day(double time_of_day_s) {
  last_s_ = time_of_day_s + day_s * std::round((last_s_ - time_of_day_s) / day_s);
  if (day_is_inferred_ && last_s_ - first_s_ >= day_s) {
    table_.fail(
        "the log has no dates and runs for more than a day, so the traffic could be on either. Give "
        "--clock-offset in seconds after its first row, or keep the rows of one day.");
  }
  return last_s_;
}

}  // namespace tokwatt::recording
