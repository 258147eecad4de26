#pragma once

#include "report/contents.hpp"

// The parts of a report, in its order.
namespace tokwatt::report {

using Runs = std::vector<ReportedRun>;

Verdict run_verdict(const ReportedRun& run, bool named);
Verdict window_verdict(const Runs& runs, const analysis::WindowStudy& study);
Verdict thermal_verdict(const analysis::ThermalStudy& study);
Verdict diff_verdict(const analysis::Diff& diff);
Section diff_section(const std::vector<analysis::Diff>& diffs);
Section window_section(const Runs& runs, const analysis::WindowStudy& study);
Section thermal_section(const Runs& runs, const analysis::ThermalStudy& study);
Section time_section(const Runs& runs, const study::Findings& studies);
Section results_section(const Runs& runs);
/// Part of the results. They have no columns if every request stands alone.
std::vector<DataTable> conversation_tables(const Runs& runs);
Section prediction_section(const Runs& runs);
Section checks_section(const Runs& runs);
Section deviations_section(const Runs& runs, const study::Findings& studies);
Section provenance_section(const Runs& runs);

/// The hypotheses and rules of a registered study; no entry for a plain run.
Facts registration_facts(const ReportedRun& run);

/// The verdict as it stands, or marked as not valid if a cell of its study is.
Verdict unless_invalid(Verdict verdict, const analysis::Disclosure& disclosure);

/// J/token against rate and latency against throughput, where there are levels to compare.
std::vector<Chart> load_charts(const Runs& runs);

/// The level's name, with its arm where the run has another level of that name, and its run's where there are several.
Cell level_cell(const Runs& runs, const ReportedRun& run, const Level& level);

/// The name of a study's row, after that of its run where there are several.
std::string with_source(const Runs& runs, std::size_t source, const std::string& name);

/// "cold, 10 req/s".
std::string cell_name(const Level& level);

/// "2 × NVIDIA H200", for the metered GPUs; empty if there are none.
std::string metered_gpus(const RunInfo& info);

}  // namespace tokwatt::report
