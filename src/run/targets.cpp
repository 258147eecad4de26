#include "run/targets.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/values.hpp"

namespace tokwatt::run {

Targets targets_from(const std::vector<std::string>& goodput, const std::string& attainment) {
  const bool bare_percent = parse_number(attainment) > 1;
  Targets targets{.attainment = fraction_for("--attainment", bare_percent ? attainment + "%" : attainment, {0.01, 1})};
  for (const std::string& limit : comma_separated(goodput)) {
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
