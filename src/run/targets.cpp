#include "run/targets.hpp"

#include <cctype>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/values.hpp"

namespace tokwatt::run {
namespace {

/// "ttft:500 tpot:8" as one word, from a protocol or in quotes, is the same as its two.
std::vector<std::string> limits_in(const std::vector<std::string>& goodput) {
  std::vector<std::string> words = comma_separated(goodput);
  for (std::string& word : words) {
    for (std::size_t at = 1; at < word.size(); ++at) {
      if (word[at - 1] == ' ' && std::isalpha(static_cast<unsigned char>(word[at])) != 0) word[at - 1] = ',';
    }
  }
  return comma_separated(words);
}

}  // namespace

Targets targets_from(const std::vector<std::string>& goodput, const std::string& attainment) {
  const bool bare_percent = parse_number(attainment) > 1;
  Targets targets{.attainment = fraction_for("--attainment", bare_percent ? attainment + "%" : attainment, {0.01, 1})};
  for (const std::string& limit : limits_in(goodput)) {
    const std::size_t colon = limit.find(':');
    const std::string name = limit.substr(0, colon);
    std::optional<double>* target = name == "ttft"                    ? &targets.ttft_ms
                                    : name == "tpot"                  ? &targets.tpot_ms
                                    : name == "e2el" || name == "e2e" ? &targets.e2e_ms
                                                                      : nullptr;
    if (target == nullptr || colon == std::string::npos) {
      throw InputError(formatted("--goodput takes ttft:MS, tpot:MS and e2el:MS, not '{}'.", printable(limit)));
    }
    if (*target) throw InputError(formatted("--goodput names {} twice.", name));
    *target = number_for("--goodput " + name, limit.substr(colon + 1), {0.001, 1e9});
  }
  return targets;
}

}  // namespace tokwatt::run
