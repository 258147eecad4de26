#include "load/combined_load.hpp"

#include <algorithm>
#include <exception>
#include <set>
#include <string>
#include <tuple>

#include "base/error.hpp"

namespace tokwatt::load {
namespace {

class CombinedLoad final : public Load {
 public:
  explicit CombinedLoad(std::vector<std::unique_ptr<Load>> parts) : parts_(std::move(parts)) {}

  Traffic start(const workload::LevelLoad& order) override {
    Traffic traffic;
    for (const auto& part : parts_) traffic = part->start(order);
    return traffic;
  }

  void stop() override {
    for (const auto& part : parts_) part->stop();
  }

  void abandon() override {
    for (const auto& part : parts_) part->abandon();
  }

  std::int64_t open_requests() override {
    std::int64_t open = 0;
    for (const auto& part : parts_) open += part->open_requests();
    return open;
  }

  bool exhausted() override {
    return std::all_of(parts_.begin(), parts_.end(), [](const auto& part) { return part->exhausted(); });
  }

  void collect(Batch& batch) override {
    const auto earlier_events = static_cast<std::ptrdiff_t>(batch.events.size());
    std::exception_ptr first_error;
    for (const auto& part : parts_) {
      try {
        part->collect(batch);
      } catch (const RunError&) {
        if (!first_error) first_error = std::current_exception();
      }
    }
    const auto repeats = [&](const Event& event) {
      return !told_.emplace(event.level, event.code, event.message).second;
    };
    batch.events.erase(std::remove_if(batch.events.begin() + earlier_events, batch.events.end(), repeats),
                       batch.events.end());
    if (!first_error) return;
    stop();
    abandon();
    std::rethrow_exception(first_error);
  }

 private:
  std::vector<std::unique_ptr<Load>> parts_;
  std::set<std::tuple<std::optional<int>, std::string, std::string>> told_;
};

}  // namespace

std::unique_ptr<Load> combined(std::vector<std::unique_ptr<Load>> parts) {
  return std::make_unique<CombinedLoad>(std::move(parts));
}

}  // namespace tokwatt::load
