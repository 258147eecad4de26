#include "planner/search/misses.hpp"

namespace tokwatt::planner {
namespace {

/// One that only breaks the budget came nearest of all.
int remoteness(Status status) { return status == Status::over_budget ? -1 : static_cast<int>(status); }

}  // namespace

void Misses::add(const std::string& gpu, Status status, const std::string& reason, double distance) {
  const auto [place, fresh] = nearest_.try_emplace(gpu);
  auto& [row, known_distance] = place->second;
  if (fresh || std::pair(remoteness(status), distance) < std::pair(remoteness(row.status), known_distance))
    place->second = {{gpu, status, reason}, distance};
}

void Misses::add_unjudged(const std::string& gpu, int gpus, const std::string& reason) {
  unjudged_.emplace(gpu, gpus, reason);
  add(gpu, Status::missing, reason, gpus);
}

std::vector<Blocked> Misses::blocked(const std::vector<Option>& options) const {
  auto without_option = nearest_;
  for (const Option& option : options) without_option.erase(option.gpu);
  std::multimap<std::pair<int, double>, Blocked> ordered;
  for (const auto& [gpu, nearest] : without_option) {
    const auto& [row, distance] = nearest;
    ordered.emplace(std::pair(remoteness(row.status), row.status == Status::over_budget ? distance : 0), row);
  }
  std::vector<Blocked> rows;
  for (const auto& [order, row] : ordered) rows.push_back(row);
  return rows;
}

std::set<std::string> Misses::unjudged_under(const Option& option) const {
  std::set<std::string> reasons;
  for (const auto& [gpu, gpus, reason] : unjudged_) {
    if (gpu == option.gpu && gpus < option.gpus) reasons.insert(reason);
  }
  return reasons;
}

}  // namespace tokwatt::planner
