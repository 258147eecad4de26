#include "tune/power_limits.hpp"

#include <cmath>

#include "base/format.hpp"
#include "sensors/sensor.hpp"
#include "tune/limit_driver.hpp"
#include "tune/saved_limit.hpp"

namespace tokwatt::tune {
namespace {

/// For a process that has just died to let go of its lock, and for its guardian to finish.
constexpr double lock_wait_s = 2;

void put_back(const LimitDriver& driver, const std::string& uuid, unsigned limit_mw, SavedLimit& file) {
  if (driver.limit_mw(uuid) != limit_mw) driver.set(uuid, limit_mw);
  file.remove();
}

/// Nothing if there turns out to be no limit to restore.
std::optional<Restored> restore_one(const std::string& uuid) {
  try {
    std::optional<SavedLimit> file = SavedLimit::lock(uuid, lock_wait_s);
    if (!file) throw RunError("a running `tokwatt tune` holds it, and restores it when it ends.");
    const std::optional<SavedLimit::Content> saved = SavedLimit::read(uuid);
    if (!saved) {
      file->remove();
      return std::nullopt;
    }
    put_back(LimitDriver(), uuid, saved->limit_mw, *file);
    return Restored{uuid, saved->limit_mw / 1e3};
  } catch (const RunError& error) {
    return Restored{uuid, std::nullopt, error.what()};
  }
}

}  // namespace

struct PowerLimits::State {
  LimitDriver driver;
  unsigned found_mw = 0;
  std::vector<std::pair<std::string, SavedLimit>> held;
  std::vector<Warning> warnings;

  /// Returns the first failure, having tried every GPU.
  std::optional<std::string> put_all_back() {
    std::optional<std::string> failure;
    for (auto& [uuid, file] : std::exchange(held, {})) {
      try {
        put_back(driver, uuid, found_mw, file);
      } catch (const RunError& error) {
        failure = failure.value_or(error.what());
      }
    }
    return failure;
  }

  ~State() { put_all_back(); }

  void hold(const std::string& uuid, Range range_w) {
    const Range board = driver.range_w(uuid);
    if (range_w.low < board.low || range_w.high > board.high)
      throw InputError(
          formatted("--power-limit must lie within the {:g}:{:g} W that {} allows.", board.low, board.high, uuid));
    std::optional<SavedLimit> file = SavedLimit::lock(uuid, lock_wait_s);
    if (!file) throw RunError(formatted("another `tokwatt tune` holds the power limit of {}.", uuid));
    const unsigned now_mw = driver.limit_mw(uuid);
    if (const auto earlier = SavedLimit::read(uuid); earlier && earlier->limit_mw != now_mw) {
      throw RunError(
          formatted("an earlier tune did not put the power limit of {} back from {:g} W to {:g} W. Run "
                    "`tokwatt tune --restore` first.",
                    uuid, now_mw / 1e3, earlier->limit_mw / 1e3));
    }
    if (!held.empty() && now_mw != found_mw) {
      file->remove();
      throw RunError(formatted("these GPUs have different power limits, {:g} W and {:g} W. Set them alike first.",
                               found_mw / 1e3, now_mw / 1e3));
    }
    found_mw = now_mw;
    held.emplace_back(uuid, std::move(*file)).second.write(now_mw);
    if (!driver.refuse_other_tenants(uuid))
      warnings.push_back(
          {"tenants_unknown",
           formatted("The driver does not list the processes on {}, so another tenant would go unnoticed.", uuid)});
  }
};

PowerLimits::PowerLimits(const std::vector<std::string>& uuids, Range range_w) : state_(std::make_unique<State>()) {
  for (const std::string& uuid : uuids) state_->hold(uuid, range_w);
  // NVML has no way to ask for permission but to try.
  set(found_w());
}

PowerLimits::~PowerLimits() = default;

double PowerLimits::found_w() const { return state_->found_mw / 1e3; }

const std::vector<Warning>& PowerLimits::warnings() const { return state_->warnings; }

void PowerLimits::set(double limit_w) {
  for (const auto& [uuid, file] : state_->held)
    state_->driver.set(uuid, static_cast<unsigned>(std::lround(1e3 * limit_w)));
}

void PowerLimits::restore() {
  if (const std::optional<std::string> failure = state_->put_all_back()) throw RunError(*failure);
}

std::vector<Restored> restore_saved_limits(std::optional<pid_t> owner) {
  std::vector<Restored> all;
  for (const std::string& uuid : SavedLimit::uuids()) {
    const std::optional<SavedLimit::Content> saved = SavedLimit::read(uuid);
    // A home folder may be shared between hosts.
    if (owner && saved && (saved->owner != owner || saved->host != sensors::local_host_name())) continue;
    if (std::optional<Restored> restored = restore_one(uuid); restored && (saved || !owner))
      all.push_back(std::move(*restored));
  }
  return all;
}

std::string restored_text(const Restored& restored) {
  const std::string uuid = printable(restored.uuid);
  return restored.limit_w ? formatted("The power limit of {} is back at {:g} W.", uuid, *restored.limit_w)
                          : formatted("THE POWER LIMIT OF {} IS NOT RESTORED: {} `tokwatt tune --restore` tries again.",
                                      uuid, restored.failure);
}

}  // namespace tokwatt::tune
