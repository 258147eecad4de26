#include "tune/limit_driver.hpp"

#include <array>

#include "base/error.hpp"
#include "base/format.hpp"

namespace tokwatt::tune {
namespace {

namespace nvml = sensors::nvml;

void check_nvml(int status, const char* verb, const std::string& uuid) {
  if (status == nvml::success) return;
  throw RunError(formatted("cannot {} the power limit of {}: {}.{}", verb, uuid, nvml::meaning(status),
                           status == nvml::no_permission ? " Setting it needs root." : ""));
}

}  // namespace

LimitDriver::LimitDriver() {
  const sensors::SharedLibrary library({"libnvidia-ml.so.1"}, "NVIDIA's driver, which --power-limit needs,");
  library.require(get_mw_, {"nvmlDeviceGetPowerManagementLimit"});
  library.require(range_mw_, {"nvmlDeviceGetPowerManagementLimitConstraints"});
  library.require(set_mw_, {"nvmlDeviceSetPowerManagementLimit"});
  if (const int status = api_.init(); status != nvml::success)
    throw RunError(formatted("NVML did not start: {}.", nvml::meaning(status)));
}

unsigned LimitDriver::limit_mw(const std::string& uuid) const {
  unsigned limit = 0;
  check_nvml(get_mw_(handle_of(uuid), &limit), "read", uuid);
  return limit;
}

Range LimitDriver::range_w(const std::string& uuid) const {
  unsigned low_mw = 0;
  unsigned high_mw = 0;
  check_nvml(range_mw_(handle_of(uuid), &low_mw, &high_mw), "read the range of", uuid);
  return {low_mw / 1e3, high_mw / 1e3};
}

void LimitDriver::set(const std::string& uuid, unsigned wanted_mw) const {
  check_nvml(set_mw_(handle_of(uuid), wanted_mw), "set", uuid);
  if (const unsigned now_mw = limit_mw(uuid); now_mw != wanted_mw)
    throw RunError(
        formatted("the power limit of {} was set to {:g} W, but reads {:g} W.", uuid, wanted_mw / 1e3, now_mw / 1e3));
}

bool LimitDriver::refuse_other_tenants(const std::string& uuid) const {
  if (unsigned mode = 0, pending = 0; api_.mig_mode(handle_of(uuid), &mode, &pending) == nvml::success && mode == 1)
    throw RunError(
        formatted("{} is in MIG mode, so its power limit would slow every tenant. Leave out --power-limit.", uuid));
  unsigned count = 0;
  const int status = api_.processes(handle_of(uuid), &count, nullptr);
  if (status == nvml::insufficient_size) {
    throw RunError(
        formatted("another tenant is running on {}, and a power limit would slow it too. Stop it (nvidia-smi lists "
                  "it), or choose another --gpu.",
                  uuid));
  }
  return status == nvml::success;
}

nvml::Handle LimitDriver::handle_of(const std::string& uuid) const {
  unsigned count = 0;
  api_.count(&count);
  for (unsigned index = 0; index < count; ++index) {
    nvml::Handle handle = nullptr;
    std::array<char, 97> text{};
    if (api_.handle_at(index, &handle) == nvml::success && api_.uuid(handle, text.data(), 96) == nvml::success &&
        uuid == text.data())
      return handle;
  }
  throw RunError(
      formatted("NVML does not list {} on this host, so its power limit cannot be set from here.", printable(uuid)));
}

}  // namespace tokwatt::tune
