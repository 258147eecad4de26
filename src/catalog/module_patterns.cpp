#include "catalog/module_patterns.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/error.hpp"
#include "base/format.hpp"
#include "catalog/words.hpp"

namespace tokwatt::catalog {
namespace {

constexpr std::size_t max_expressions = 500;
constexpr std::size_t max_pattern_bytes = 500;
constexpr std::size_t max_comparisons = 50'000'000;
/// An expression takes about as long as this many globs.
constexpr std::size_t expression_cost = 20;

constexpr std::array module_prefixes{"", "model.", "model.language_model.", "language_model.model.", "backbone."};

bool is_digit(char letter) { return std::isdigit(static_cast<unsigned char>(letter)) != 0; }
bool is_letter(char letter) { return std::isalpha(static_cast<unsigned char>(letter)) != 0; }

bool inside_an_encoder(const std::string& pattern) { return holds_any(pattern, "vision,visual,audio,encoder,tower"); }

/// Checkpoints differ in what they put before the language model's own modules.
std::string from_the_layer_on(const std::string& pattern) {
  for (const std::string_view start : {"mtp", "layers", "lm_head", "embed_tokens"}) {
    const std::size_t at = pattern.find(start);
    if (at == std::string::npos) continue;
    // A wildcard before "layers.0" also selects the MTP module's layer 0, but is seldom meant to.
    const bool any_layer = start == "layers" && pattern.starts_with('*') && pattern.substr(at + 6).starts_with(".*");
    return any_layer ? "*" + pattern.substr(at) : pattern.substr(at);
  }
  return pattern;
}

/// "layers.12." of "layers.12.mlp"; empty if it does not begin with one layer.
std::string_view layer_of(std::string_view path) {
  constexpr std::string_view stem = "layers.";
  if (!path.starts_with(stem)) return {};
  const std::size_t end = path.find_first_not_of("0123456789", stem.size());
  return end != std::string_view::npos && path[end] == '.' ? path.substr(0, end + 1) : std::string_view();
}

/// Most expressions are a name with ".*" around it. Nothing for the rest.
std::optional<std::string> glob_of(const std::string& python) {
  std::string glob;
  for (std::size_t at = python.starts_with('^'); at < python.size(); ++at) {
    const std::string_view rest = std::string_view(python).substr(at);
    if (rest == "$") return glob;
    if (rest.starts_with("\\.") || rest.starts_with(".*")) {
      glob += python[++at];
    } else if (rest[0] == '.') {
      // Around a layer's number nothing but a dot can stand.
      const bool after_number = !glob.empty() && is_digit(glob.back()) && rest.size() > 1 && is_letter(rest[1]);
      glob += after_number || glob.ends_with("layers") ? '.' : '?';
    } else if (is_letter(rest[0]) || is_digit(rest[0]) || rest[0] == '_') {
      glob += rest[0];
    } else {
      return std::nullopt;
    }
  }
  return glob.ends_with('*') ? glob : glob + '*';
}

/// The length of a count such as "{2}" or "{1,3}" at the start of `text`; 0 if there is none.
std::size_t small_count(std::string_view text) {
  const std::size_t end = text.find('}');
  const bool digits = text.starts_with('{') && text.find_first_not_of("0123456789,", 1) == end;
  return digits && (end == 2 || (end == 4 && text[2] == ',')) ? end + 1 : 0;
}

/// Python's spellings of what POSIX has too. Nothing for the rest, and for repeats whose cost has no bound.
std::optional<std::string> posix_expression(const std::string& python) {
  std::string posix;
  bool in_brackets = false;
  for (std::size_t at = python.starts_with('^'); at < python.size(); ++at) {
    const std::string_view rest = std::string_view(python).substr(at);
    if (rest.starts_with("(?:")) {
      posix += '(';
      at += 2;
    } else if (rest.starts_with("\\d") || rest.starts_with("\\w")) {
      const std::string letters = python[++at] == 'd' ? "0-9" : "0-9A-Za-z_";
      posix += in_brackets ? letters : "[" + letters + "]";
    } else if (rest.starts_with("\\.") || rest.starts_with("\\_")) {
      posix += python[++at] == '.' && !in_brackets ? "[.]" : python.substr(at, 1);
    } else if (rest.starts_with("*?") || rest.starts_with("+?")) {
      posix += python[at++];
    } else if (const std::size_t length = small_count(rest); length > 0 && posix.ends_with(']')) {
      posix += rest.substr(0, length);
      at += length - 1;
    } else if (rest.starts_with("(?") || rest.starts_with(")+") || rest.starts_with(")*") || rest[0] == '\\' ||
               rest[0] == '{' || (rest.find_first_of("*+?") == 0 && rest.find_first_of("*+?", 1) == 1)) {
      return std::nullopt;
    } else {
      in_brackets = rest[0] == '[' || (in_brackets && rest[0] != ']');
      posix += rest[0];
    }
  }
  return "^(" + posix + ")";
}

/// Null if it cannot be read.
std::shared_ptr<regex_t> compiled(const std::string& python) {
  const std::optional<std::string> posix = posix_expression(python);
  auto regex = std::make_unique<regex_t>();
  if (!posix || regcomp(regex.get(), posix->c_str(), REG_EXTENDED | REG_NOSUB) != 0) return nullptr;
  return {regex.release(), [](regex_t* expression) {
            regfree(expression);
            delete expression;
          }};
}

/// Takes each outermost "(?!X)" out of `python`, and gives what stood before it followed by X. POSIX has no lookahead.
std::vector<std::string> take_lookaheads(std::string& python) {
  std::vector<std::string> unwanted;
  std::size_t opened = 0;
  int depth = 0;
  for (std::size_t at = 0; at < python.size(); ++at) {
    if (python[at] == '|' && depth == 0) break;
    if (python[at] == '(' && depth++ == 0) opened = at;
    if (python[at] != ')' || --depth != 0 || python.compare(opened, 3, "(?!") != 0) continue;
    const std::string before = python.substr(0, opened);
    if (before.ends_with('*') || before.ends_with('+')) break;  // A repeat would give way until the lookahead held.
    unwanted.push_back(before + "(" + python.substr(opened + 3, at - opened - 2));
    python.erase(opened, at + 1 - opened);
    at = opened - 1;
  }
  return unwanted;
}

}  // namespace

void ModulePatterns::add(std::string pattern) {
  if (pattern.size() > max_pattern_bytes || expressions_.size() > max_expressions) {
    throw InputError(formatted("its list of modules is past the limits of {} bytes a pattern and {} expressions",
                               max_pattern_bytes, max_expressions));
  }
  patterns_.push_back(pattern);
  matched_.push_back(false);
  if (pattern.starts_with("re:")) return add_expression(pattern.substr(3));
  if (pattern.find_first_of("*?[") != std::string::npos) return add_glob(std::move(pattern), true);
  if (inside_an_encoder(pattern)) return;
  if (pattern.ends_with(".weight")) pattern.erase(pattern.rfind('.'));
  pattern.erase(pattern.find_last_not_of('.') + 1);
  pattern.erase(0, pattern.find_first_not_of('.'));
  names_.emplace(from_the_layer_on(pattern), patterns_.size() - 1);
}

void ModulePatterns::add_glob(std::string glob, bool takes_children) {
  if (inside_an_encoder(glob)) return;
  glob = from_the_layer_on(glob);
  for (const std::string_view wrapper : {"*language_model", "language_model", "model", "language_model", "backbone"}) {
    if (!glob.starts_with(wrapper) || glob.find_first_of(".?*", wrapper.size()) != wrapper.size()) continue;
    glob.erase(0, wrapper.size() + (glob[wrapper.size()] != '*'));
    if (glob == "*") glob = "layers.*";
  }
  globs_.emplace(layer_of(glob), Glob{patterns_.size() - 1, glob, takes_children});
}

void ModulePatterns::add_expression(const std::string& python) {
  if (std::optional<std::string> glob = glob_of(python)) return add_glob(std::move(*glob), false);
  std::string wanted = python;
  Expression expression{.index = patterns_.size() - 1};
  for (const std::string& unwanted : take_lookaheads(wanted)) expression.unwanted.push_back(compiled(unwanted));
  expression.wanted = compiled(wanted);
  if (!expression.wanted || std::count(expression.unwanted.begin(), expression.unwanted.end(), nullptr) > 0) {
    throw InputError(formatted("its module pattern \"{}\" cannot be read", printable(python, 80)));
  }
  expressions_.push_back(std::move(expression));
}

std::optional<std::size_t> ModulePatterns::first_match(const std::string& module) const {
  std::optional<std::size_t> earliest;
  const auto found = [&](std::size_t index) {
    matched_[index] = true;
    earliest = std::min(index, earliest.value_or(index));
  };
  const auto count = [&](std::size_t comparisons) {
    comparisons_ += comparisons;
    if (comparisons_ <= max_comparisons) return;
    throw InputError(formatted("its list of modules takes more than the limit of {} comparisons", max_comparisons));
  };
  // A name selects any whole run of the path, so "mlp.gate" is the router and not "mlp.gate_proj".
  const std::string path = "." + module + ".";
  for (std::size_t first = 0; first + 1 < path.size() && !names_.empty(); first = path.find('.', first + 1)) {
    if (first > 0 && path.compare(first, 8, ".layers.") == 0) continue;  // The MTP module numbers its own.
    for (std::size_t last = path.find('.', first + 1); last != std::string::npos; last = path.find('.', last + 1)) {
      const auto [begin, end] = names_.equal_range(std::string_view(path).substr(first + 1, last - first - 1));
      for (auto name = begin; name != end; ++name) {
        count(1);
        found(name->second);
      }
    }
  }
  const auto try_globs = [&](std::string_view layer) {
    const auto [begin, end] = globs_.equal_range(layer);
    for (auto entry = begin; entry != end; ++entry) {
      const Glob& glob = entry->second;
      count(1);
      if (fnmatch(glob.text.c_str(), module.c_str(), 0) == 0 ||
          (glob.takes_children && fnmatch((glob.text + ".*").c_str(), module.c_str(), 0) == 0)) {
        found(glob.index);
      }
    }
  };
  try_globs("");
  if (!layer_of(module).empty()) try_globs(layer_of(module));
  for (const Expression& expression : expressions_) {
    count(expression_cost * (1 + expression.unwanted.size()));
    const auto selects = [&](const Regex& regex) {
      return std::any_of(module_prefixes.begin(), module_prefixes.end(), [&](const char* prefix) {
        return regexec(regex.get(), (prefix + module).c_str(), 0, nullptr, 0) == 0;
      });
    };
    if (selects(expression.wanted) && std::none_of(expression.unwanted.begin(), expression.unwanted.end(), selects))
      found(expression.index);
  }
  return earliest;
}

std::vector<std::string> ModulePatterns::unmatched() const {
  std::vector<std::string> idle;
  for (std::size_t index = 0; index < patterns_.size(); ++index) {
    if (!matched_[index] && !inside_an_encoder(patterns_[index])) idle.push_back(patterns_[index]);
  }
  return idle;
}

}  // namespace tokwatt::catalog
