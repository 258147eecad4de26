#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "planner/search/question.hpp"

// The settings for which `recommend` takes a list, or `any`.
namespace tokwatt::planner {

enum class Lever { engine, weights, kv, mtp, power_limit, serving };

inline constexpr std::array all_levers{Lever::engine, Lever::weights,     Lever::kv,
                                       Lever::mtp,    Lever::power_limit, Lever::serving};

/// Its flag in `recommend`.
const Flag& flag_of(Lever lever);

/// The values to try of each. A lever with none keeps the request's own.
class Levers {
 public:
  /// Reads "any", "a,b" or one value. One that `plan` would take goes into `request`. Throws InputError.
  void set(Lever lever, const std::string& text, Question& request);

  [[nodiscard]] const std::vector<std::string>& values(Lever lever) const {
    return values_.at(static_cast<std::size_t>(lever));
  }
  [[nodiscard]] bool is_any(Lever lever) const { return values(lever) == std::vector<std::string>{"any"}; }
  [[nodiscard]] bool varies(Lever lever) const { return is_any(lever) || values(lever).size() > 1; }
  [[nodiscard]] bool any_varies() const;

  /// The request and the levers, as words for a command line.
  [[nodiscard]] std::vector<std::string> words_with(Question request) const;

 private:
  std::array<std::vector<std::string>, all_levers.size()> values_;
};

}  // namespace tokwatt::planner
