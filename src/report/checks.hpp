#pragma once

#include <string>

#include "analysis/requirement_checks.hpp"
#include "base/json_fwd.hpp"

// What --require found, for scripts, test reports and pull requests.
namespace tokwatt::report {

/// The document with `requirements`, if there are any.
Json with_checks(Json document, const analysis::Checks& checks);

/// The check's figure and its interval, as in "-8.1% (-9.0 to -7.2)".
std::string check_figure(const analysis::Check& check);

/// A test case for each check, and one for the runs' validity.
std::string junit_of(const analysis::Checks& checks, bool valid);

// Markdown that is short enough for a comment.
std::string run_comment(const analysis::RunResult& result, const analysis::Checks& checks);
std::string diff_comment(const analysis::Diff& diff, const analysis::Checks& checks);

}  // namespace tokwatt::report
