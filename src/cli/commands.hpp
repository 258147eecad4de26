#pragma once

#include "cli/command.hpp"

namespace tokwatt::cli {

void add_simulate_command(Command& root);
void add_watch_command(Command& root);
void add_tune_command(Command& root);
void add_study_run_command(Command& study);
void add_analyze_command(Command& root);
void add_study_command(Command& root);
void add_diff_command(Command& root);
void add_export_command(Command& root);
void add_bundle_commands(Command& root);
void add_doctor_command(Command& root);
void add_plan_command(Command& root);
void add_compare_command(Command& root);
void add_recommend_command(Command& root);
void add_calibrate_command(Command& root);
void add_catalog_command(Command& root);
void add_report_command(Command& root);
void add_page_command(Command& root);

}  // namespace tokwatt::cli
