#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/values.hpp"

// Changing GPUs' power limits through NVML, and putting them back.
namespace tokwatt::tune {

class PowerLimits {
 public:
  /// Saves the limits of these GPUs. Throws InputError if `range_w` is outside a board's, and RunError if a GPU has
  /// another tenant or its limit cannot be set.
  PowerLimits(const std::vector<std::string>& uuids, Range range_w);
  PowerLimits(const PowerLimits&) = delete;
  PowerLimits& operator=(const PowerLimits&) = delete;
  /// Restores what it can. The rest stays on disk, for the guardian to try and to tell of.
  ~PowerLimits();

  [[nodiscard]] double found_w() const;
  [[nodiscard]] const std::vector<Warning>& warnings() const;
  /// These two throw RunError.
  void set(double limit_w);
  void restore();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

struct Restored {
  std::string uuid;
  std::optional<double> limit_w;  ///< absent if it could not be
  std::string failure;
};

/// Puts back the limits that process `owner` saved, or without one, all that no running process holds.
std::vector<Restored> restore_saved_limits(std::optional<pid_t> owner = std::nullopt);

/// "The power limit of GPU-1 is back at 700 W.", or why it is not.
std::string restored_text(const Restored& restored);

}  // namespace tokwatt::tune
