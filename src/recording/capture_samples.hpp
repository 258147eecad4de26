#pragma once

#include <map>
#include <memory>

#include "recording/capture.hpp"

namespace tokwatt::recording {

class Interleaving;

/// What the two kinds of telemetry file share: which GPU a row is of, the checks on its time, and the idle baseline.
class SampleImporter {
 public:
  SampleImporter(Table& table, Capture& capture, const char* sensor);

  /// Adds the table's current row.
  void add(const Sample& sample);
  /// The baseline is the last `most_idle_s` before traffic.
  void finish(double most_idle_s);

  /// A reading from `low` to `high`; anything else is in another unit or column.
  std::optional<float> reading(OptionalColumn column, std::string_view unit, double low, double high);
  std::optional<float> power_w(OptionalColumn column) { return reading(column, "W", 0, 1e6); }
  std::optional<float> temperature_c(OptionalColumn column) { return reading(column, "C", -100, 200); }
  std::optional<float> clock_mhz(OptionalColumn column) { return reading(column, "MHz", 0, 1e5); }
  /// Decimal, or hexadecimal after 0x.
  std::optional<std::uint32_t> bit_mask(OptionalColumn column);

 private:
  int device_of_row();
  int add_device(std::string_view host, std::string_view identity);
  void refuse_interleaving() const;
  void name_devices_by_host();

  Table& table_;
  Capture& capture_;
  const char* sensor_;
  bool devices_given_;
  OptionalColumn identity_;
  OptionalColumn host_;
  OptionalColumn index_;
  OptionalColumn name_;
  OptionalColumn driver_;
  OptionalColumn power_limit_;
  std::map<std::string, int, std::less<>> device_named_;
  std::map<int, double> last_time_s_;
  std::optional<Span> covered_;
  std::map<int, std::shared_ptr<Interleaving>> interleaving_;  ///< for each device that no UUID names
};

}  // namespace tokwatt::recording
