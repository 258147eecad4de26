#pragma once

#include <functional>
#include <optional>

#include "base/json_fwd.hpp"
#include "sensors/exposition.hpp"
#include "sensors/http_source.hpp"

namespace tokwatt::sensors {

/// Queries to a Prometheus server. Times are its own, in Unix seconds. Each call throws RunError.
class PrometheusApi {
 public:
  using OnSample = std::function<void(const Series&, double time_s, double value)>;

  /// `address` is the value of --sensor after "prometheus:": a URL, then perhaps # and the labels of the GPUs.
  explicit PrometheusApi(const std::string& address);

  [[nodiscard]] const net::Url& url() const { return source_.url(); }
  [[nodiscard]] const std::string& gpu_labels() const { return gpu_labels_; }

  void wait_up_to(double seconds) { source_.timeout_s = seconds; }

  double now_s();
  /// The value of an expression that gives one series, if it gives any.
  std::optional<double> value_of(const std::string& expression);
  /// The raw samples of these names from the `seconds` before `until_s`, or before now. Returns how many there were.
  std::size_t read(const std::vector<std::string_view>& names, const std::string& labels, double seconds,
                   std::optional<double> until_s, const OnSample& take);

 private:
  void query(const std::string& expression, std::optional<double> time_s, const std::function<void(const Json&)>& use);

  HttpSource source_;
  std::string gpu_labels_;
};

}  // namespace tokwatt::sensors
