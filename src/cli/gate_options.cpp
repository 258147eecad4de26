#include "cli/gate_options.hpp"

#include "base/files.hpp"
#include "base/format.hpp"
#include "report/checks.hpp"

namespace tokwatt::cli {

void GateOptions::add_to(Command& command) {
  command.group("A gate for CI")
      .repeated("--require", written,
                "Exit with status 4 unless this is shown: 'ttft_p99_ms<=500', targets, or in diff 'j_per_token<=+2%'")
      .option("--junit", junit, "Write each requirement as a test case to this JUnit XML file")
      .form("--markdown", [this] { markdown = true; }, "Print the result as Markdown, for a pull request");
}

void GateOptions::prepare(Subject subject) {
  const auto is_ours = [](std::string_view bytes) {
    return bytes.find(R"(<testsuite name="tokwatt")") != std::string_view::npos;
  };
  if (junit) overwrite.check(*junit, {"a JUnit report of tokwatt's", is_ours});
  for (const std::string& text : written) {
    if (requirements.emplace_back(analysis::requirement_from(text)).relative && subject == Subject::one_run) {
      throw InputError(
          formatted("--require '{}' limits a change, which takes two sides. Use `tokwatt diff`.", printable(text)));
    }
  }
}

void GateOptions::save_junit(const analysis::Checks& checks, bool valid) const {
  if (junit) write_file(*junit, report::junit_of(checks, valid));
}

void GateOptions::save_junit(const analysis::RunResult& result) const {
  save_junit(analysis::check_run(requirements, result), result.valid());
}

}  // namespace tokwatt::cli
