#pragma once

#include <optional>
#include <vector>

#include "recording/types.hpp"
#include "run/build_up_watch.hpp"

namespace tokwatt::run {

/// What the protocol knows of the level in hand. It keeps the whole of it only while some rule needs that, so memory
/// stays flat however long the windows are.
class LevelWatch {
 public:
  explicit LevelWatch(const std::vector<Device>& devices);

  void take(const Batch& batch);
  /// From here on only the running figures below are kept.
  void stop_keeping();
  /// The level so far, as analysis takes it.
  const LevelData& data(const Level& level, double now_s);

  /// The metered GPUs' latest power and highest temperature; the CPUs' where there is no GPU.
  [[nodiscard]] std::optional<double> power_w() const;
  [[nodiscard]] std::optional<double> temperature_c() const;

  std::int64_t failed_requests = 0;
  std::optional<double> longest_request_s;  ///< among the successes
  std::optional<double> last_token_s;
  std::optional<double> last_done_s;
  BuildUpWatch build_up;

 private:
  void keep(const Request& request);
  void keep(const TokenBin& bin);
  [[nodiscard]] std::vector<Sample> latest_metered() const;

  bool keeping_ = true;
  LevelData data_;
  std::vector<Sample> latest_;
};

}  // namespace tokwatt::run
