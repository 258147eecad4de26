#pragma once

#include <string>

#include "base/values.hpp"
#include "sensors/nvml_api.hpp"

namespace tokwatt::tune {

/// NVML's calls on a GPU's power limit. Nothing else in the program can set one. Keep it for as long as a limit is
/// changed, since a driver that unloads forgets the limit. Failures throw RunError.
class LimitDriver {
 public:
  LimitDriver();
  LimitDriver(const LimitDriver&) = delete;
  LimitDriver& operator=(const LimitDriver&) = delete;
  ~LimitDriver() { api_.shutdown(); }

  /// Not the enforced limit, which may be a lower one that was set elsewhere.
  [[nodiscard]] unsigned limit_mw(const std::string& uuid) const;
  [[nodiscard]] Range range_w(const std::string& uuid) const;
  /// And reads it back.
  void set(const std::string& uuid, unsigned wanted_mw) const;
  /// Returns whether the driver could tell.
  [[nodiscard]] bool refuse_other_tenants(const std::string& uuid) const;

 private:
  [[nodiscard]] sensors::nvml::Handle handle_of(const std::string& uuid) const;

  sensors::nvml::Api api_;
  sensors::VendorFunction<sensors::nvml::Handle, unsigned*> get_mw_;
  sensors::VendorFunction<sensors::nvml::Handle, unsigned*, unsigned*> range_mw_;
  sensors::VendorFunction<sensors::nvml::Handle, unsigned> set_mw_;
};

}  // namespace tokwatt::tune
