#pragma once

#include "recording/table.hpp"
#include "recording/types.hpp"

namespace tokwatt::recording {

/// Puts the times of a log of nvidia-smi on the clock of the requests.
class LogClock {
 public:
  /// `clock_offset` is as in NvidiaSmiLog, and `traffic_start_s` on the clock of the requests.
  LogClock(const Table& table, std::string clock_offset, double traffic_start_s);

  /// Of the table's current row.
  double time_s();
  /// What the log's clock read at time 0 of the requests, once a row has been read.
  [[nodiscard]] std::optional<double> zero_s() const { return zero_s_; }

 private:
  void find_zero(double first_row_s);
  double with_day(double time_of_day_s);

  const Table& table_;
  std::string clock_offset_;
  double traffic_start_s_;
  Table::Column column_;
  bool has_dates_;
  bool day_is_inferred_ = false;
  std::optional<double> zero_s_;
  double first_s_ = 0;  ///< these two are on the log's clock, with their days
  double last_s_ = 0;
};

}  // namespace tokwatt::recording
