#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "planner/search/recommend.hpp"

namespace tokwatt::planner {

/// Why servers gave no option. It keeps the nearest miss of each GPU.
class Misses {
 public:
  /// Among those of one status, the least `distance` is the nearest.
  void add(const std::string& gpu, Status status, const std::string& reason, double distance);
  /// For a server of so many GPUs that lacks a catalog value.
  void add_unjudged(const std::string& gpu, int gpus, const std::string& reason);

  /// The nearest miss of each GPU that has none of the options.
  [[nodiscard]] std::vector<Blocked> blocked(const std::vector<Option>& options) const;
  /// What is missing for the servers that are smaller than the whole option.
  [[nodiscard]] std::set<std::string> unjudged_under(const Option& option) const;

 private:
  std::map<std::string, std::pair<Blocked, double>> nearest_;
  std::set<std::tuple<std::string, int, std::string>> unjudged_;
};

}  // namespace tokwatt::planner
