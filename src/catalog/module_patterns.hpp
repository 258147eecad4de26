#pragma once

#include <regex.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace tokwatt::catalog {

/// The modules that a quantisation config lists: by name, by glob, or by "re:" and a regular expression.
class ModulePatterns {
 public:
  /// Throws InputError for an expression that cannot be read, or past a limit on their number.
  void add(std::string pattern);

  /// `module` is spelled from the layer on, as in "layers.3.mlp.down_proj" and "mtp.layers.0.mlp.down_proj", or is
  /// "lm_head" or "embed_tokens". Throws InputError once the patterns have taken too many comparisons in all.
  [[nodiscard]] bool matches(const std::string& module) const { return first_match(module).has_value(); }
  /// The earliest pattern that selects it, counted from 0 as they were added.
  [[nodiscard]] std::optional<std::size_t> first_match(const std::string& module) const;

  /// As they were written.
  [[nodiscard]] const std::vector<std::string>& patterns() const { return patterns_; }
  /// Those that have selected none of the modules asked about so far.
  [[nodiscard]] std::vector<std::string> unmatched() const;

 private:
  using Regex = std::shared_ptr<regex_t>;
  struct Glob {
    std::size_t index;
    std::string text;
    bool takes_children;
  };
  struct Expression {
    std::size_t index;
    Regex wanted;
    std::vector<Regex> unwanted;  ///< its negative lookaheads
  };

  void add_glob(std::string glob, bool takes_children);
  void add_expression(const std::string& python);

  std::vector<std::string> patterns_;
  std::multimap<std::string, std::size_t, std::less<>> names_;
  /// By the "layers.N." that they begin with, or else under "": some lists have a glob for every matrix.
  std::multimap<std::string, Glob, std::less<>> globs_;
  std::vector<Expression> expressions_;
  mutable std::vector<bool> matched_;
  mutable std::size_t comparisons_ = 0;
};

}  // namespace tokwatt::catalog
