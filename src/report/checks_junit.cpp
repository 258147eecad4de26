#include <algorithm>

#include "base/format.hpp"
#include "report/checks.hpp"

namespace tokwatt::report {
namespace {

std::string xml_text(const std::string& text) {
  std::string safe;
  for (const char letter : printable(text, 4000)) {
    const bool markup = std::string_view("<>&\"").find(letter) != std::string_view::npos;
    safe += markup ? formatted("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  // XML allows neither of these, even as a reference.
  for (const std::string_view banned : {"\uFFFE", "\uFFFF"}) {
    for (std::size_t at = 0; (at = safe.find(banned, at)) != std::string::npos;) safe.replace(at, banned.size(), "?");
  }
  return safe;
}

std::string test_case(const analysis::Check& check) {
  std::string body;
  if (check.decision != analysis::Decision::passed) {
    body += formatted("      <failure type=\"{0}\" message=\"{1}\">{1}</failure>\n",
                      analysis::decision_name(check.decision), xml_text(check.detail));
  }
  if (check.figure) body += formatted("      <system-out>{}</system-out>\n", xml_text(check_figure(check)));
  return formatted("    <testcase classname=\"tokwatt\" name=\"{}\">\n{}    </testcase>\n", xml_text(check.name()),
                   body);
}

}  // namespace

std::string junit_of(const analysis::Checks& checks, bool valid) {
  analysis::Checks cases = checks;
  cases.push_back({.requirement = "valid",
                   .decision = valid ? analysis::Decision::passed : analysis::Decision::failed,
                   .detail = "A level failed a condition or was never measured. `tokwatt analyze` says which."});
  const auto passed = std::ranges::count(cases, analysis::Decision::passed, &analysis::Check::decision);
  std::string text = formatted(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "  <testsuite name=\"tokwatt\" tests=\"{}\" failures=\"{}\" errors=\"0\" skipped=\"0\">\n",
      cases.size(), std::ssize(cases) - passed);
  for (const analysis::Check& check : cases) text += test_case(check);
  return text + "  </testsuite>\n</testsuites>\n";
}

}  // namespace tokwatt::report
