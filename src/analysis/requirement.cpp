#include "analysis/requirement.hpp"

#include "analysis/metrics.hpp"
#include "base/format.hpp"

namespace tokwatt::analysis {

Requirement requirement_from(const std::string& written) {
  Requirement requirement{.text = lower_case(written)};
  std::string& text = requirement.text;
  std::erase(text, ' ');
  if (text == "targets") return requirement;
  const auto refuse = [&](const char* cause) {
    throw InputError(formatted("--require '{}' {}", printable(written), cause));
  };
  const std::size_t sign = text.find_first_of("<>");
  if (sign == std::string::npos) {
    refuse(
        "is none of METRIC<=LIMIT, METRIC>=LIMIT and targets. Put it in quotes, or the shell takes < and > for its "
        "own.");
  }
  requirement.metric = metric_named(text.substr(0, sign)).name;
  requirement.at_most = text[sign] == '<';
  std::string_view limit = std::string_view(text).substr(sign + 1);
  if (limit.starts_with('=')) limit.remove_prefix(1);
  requirement.relative = limit.ends_with('%');
  if (requirement.relative) limit.remove_suffix(1);
  const bool has_sign = limit.starts_with('+') || limit.starts_with('-');
  const std::optional<double> number = parse_number(limit.starts_with('+') ? limit.substr(1) : limit);
  if (!number) refuse("needs a plain number in the metric's own unit, as in <=500, or a change, as in <=+2%.");
  // "<=102%" might mean a rise of 2 %, and "<=+2" a rise of 2 % or of 2 joules.
  if (requirement.relative != has_sign && number != 0) refuse("is unclear: a change has a sign and a %, as in <=+2%.");
  requirement.limit = requirement.relative ? *number / 100 : *number;
  if (requirement.limit <= (requirement.relative ? -1 : 0)) refuse("needs a limit that leaves the figure above zero.");
  return requirement;
}

}  // namespace tokwatt::analysis
