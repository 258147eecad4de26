#include "text/checks_text.hpp"

#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "report/checks.hpp"
#include "text/terminal.hpp"

namespace tokwatt::text {

std::string checks_text(const analysis::Checks& checks) {
  if (checks.empty()) return "";
  std::vector<terminal::Row> rows{{"Requirement", "Figure (95%)", "Outcome"}};
  std::string reasons;
  for (const analysis::Check& check : checks) {
    constexpr std::array outcomes{"passed", "FAILED", "UNDECIDED"};
    rows.push_back({check.name(), report::check_figure(check), outcomes.at(static_cast<std::size_t>(check.decision))});
    if (check.detail.empty()) continue;
    const bool of_all = std::ranges::count(checks, check.detail, &analysis::Check::detail) == std::ssize(checks);
    if (!of_all) reasons += terminal::wrapped("  - ", check.name() + ": " + check.detail);
    if (of_all) reasons = terminal::wrapped("", check.detail);
  }
  return "\n" + terminal::table(rows) + reasons +
         (analysis::all_passed(checks) ? "Every requirement passed.\n" : "The requirements did NOT pass.\n");
}

}  // namespace tokwatt::text
