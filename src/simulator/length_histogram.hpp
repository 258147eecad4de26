#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "base/format.hpp"

namespace tokwatt::simulator {

/// Requests by their length, in vLLM's buckets.
class LengthHistogram {
 public:
  void add(int tokens) {
    for (std::size_t at = 0; at < edges.size(); ++at) up_to_.at(at) += tokens <= edges.at(at) ? 1 : 0;
    ++count_;
  }

  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] std::string page(std::string_view name) const {
    std::string text;
    for (std::size_t at = 0; at < edges.size(); ++at)
      text += formatted("{}_bucket{{le=\"{}.0\"}} {}\n", name, edges.at(at), up_to_.at(at));
    return text + formatted("{}_bucket{{le=\"+Inf\"}} {}\n", name, count_);
  }

 private:
  static constexpr std::array edges{1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10'000, 20'000};
  std::array<std::int64_t, edges.size()> up_to_{};
  std::int64_t count_ = 0;
};

}  // namespace tokwatt::simulator
