#pragma once

#include <compare>
#include <optional>

#include "base/json_fwd.hpp"
#include "base/values.hpp"
#include "tune/command_words.hpp"

// What a search may choose from.
namespace tokwatt::tune {

/// One --vary.
struct Varied {
  std::string name;  ///< as it was typed
  std::string flag;
  Words values;  ///< besides what the command has; none for a switch, which is flipped

  /// The first is the command as it is.
  [[nodiscard]] int choices() const { return values.empty() ? 2 : 1 + static_cast<int>(values.size()); }
};

struct Candidate {
  int variant = 0;  ///< one choice for every varied flag, as a number; 0 is the command as it is
  int limit = 0;    ///< position in Space::limits_w, or 0 where that is empty
  auto operator<=>(const Candidate&) const = default;
};

struct Space {
  Words serve;  ///< without secrets
  std::vector<Varied> varied;
  std::vector<double> limits_w;  ///< rising, and with the limit as it was found; empty if that is left alone
  int found_limit = 0;
  std::string limit_range = {};  ///< --power-limit as it was typed, for the command that repeats the search

  [[nodiscard]] Candidate baseline() const { return {0, found_limit}; }
  [[nodiscard]] int variants() const;
  [[nodiscard]] int top_limit() const { return limits_w.empty() ? 0 : static_cast<int>(limits_w.size()) - 1; }
  [[nodiscard]] std::optional<double> limit_w(int limit) const;
  /// For each varied flag.
  [[nodiscard]] std::vector<int> choices_of(int variant) const;
  [[nodiscard]] int flags_changed(int variant) const;
  [[nodiscard]] Words applied(Words command, int variant) const;
  /// "--max-num-seqs 64", with only what is changed; empty for the command as it is.
  [[nodiscard]] std::string changes(int variant) const;
  /// "--max-num-seqs 64, 420 W", or "baseline".
  [[nodiscard]] std::string name(Candidate candidate) const;

  /// Takes steps of 1 % through the range.
  void add_limits(Range range_w, double found_w);
};

/// The values of --vary for this command. Throws InputError.
std::vector<Varied> varied_from(const std::vector<std::string>& texts, const Words& command);

/// "300:700", or one number. Throws InputError.
Range limit_range_from(const std::string& text);

Json space_json(const Space& space);
/// Throws InputError if it is damaged.
Space stored_space(const Json& json);

}  // namespace tokwatt::tune
