#include "cli/commands.hpp"
#include "cli/measure_command.hpp"
#include "cli/program.hpp"

namespace tokwatt::cli {
namespace {

void add_commands(Command& root) {
  add_measure_command(root);
  add_watch_command(root);
  add_tune_command(root);
  add_simulate_command(root);
  add_analyze_command(root);
  add_study_command(root);
  add_diff_command(root);
  add_export_command(root);
  add_bundle_commands(root);
  add_doctor_command(root);
  add_plan_command(root);
  add_compare_command(root);
  add_recommend_command(root);
  add_calibrate_command(root);
  add_catalog_command(root);
  add_report_command(root);
  add_page_command(root);
}

}  // namespace
}  // namespace tokwatt::cli

int main(int count, char** words) {
  using namespace tokwatt::cli;
  const std::vector<std::string> arguments(words + 1, words + count);
  return exit_status_of(arguments, [&] { return dispatch(arguments, add_commands); });
}
