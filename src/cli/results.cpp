#include "cli/results.hpp"

#include <cmath>

#include "base/format.hpp"
#include "base/json.hpp"
#include "cli/output.hpp"
#include "report/checks.hpp"
#include "report/prediction.hpp"
#include "report/result_json.hpp"
#include "text/checks_text.hpp"
#include "text/prediction_text.hpp"
#include "text/result_text.hpp"

namespace tokwatt::cli {

Json result_document(const analysis::RunResult& result, const calibrate::PredictionOptions& predicting) {
  Json json = report::result_json(result);
  json["prediction"] = report::prediction_json(result, calibrate::predict_run(result, predicting));
  return json;
}

Exit print_result(const analysis::RunResult& result, ResultForm form, const calibrate::PredictionOptions& predicting,
                  const GateOptions& gate) {
  const analysis::Checks checks = analysis::check_run(gate.requirements, result);
  if (form.json) {
    print_json(report::with_checks(result_document(result, predicting), checks), result.warnings);
  } else if (gate.markdown) {
    print_text(report::run_comment(result, checks), result.warnings);
  } else {
    print_text(text::result_text(result, form.verbose) +
                   text::prediction_text(result, calibrate::predict_run(result, predicting)) +
                   text::checks_text(checks),
               result.warnings);
  }
  if (!result.valid()) return Exit::not_valid;
  return analysis::all_passed(checks) ? Exit::done : Exit::different;
}

void add_verbose_flag(Command& command, bool& verbose) {
  command.flag("--verbose,-v", verbose, "Also print each level's details, and the checks that could not be made");
}

void add_prediction_flags(Command& command, calibrate::PredictionOptions& options) {
  command
      .repeated("--deployment", options.deployment, "What served, to show a prediction beside it: model=ID,gpu=ID,tp=2")
      .option("--constants", options.constants,
              "Predict with these: default, reference, or a file that `calibrate` wrote");
}

void SpanOptions::add_to(Command& command) {
  constexpr Range any_time{-1e10, 1e10};
  command.option("--from", from_s, any_time, "Take only what follows this time, in seconds from the start of traffic");
  command.option("--to", to_s, any_time, "Take only what precedes this time");
}

std::optional<Span> SpanOptions::span() const {
  if (!from_s && !to_s) return std::nullopt;
  const Span span{from_s.value_or(-HUGE_VAL), to_s.value_or(HUGE_VAL)};
  if (span.seconds() < token_bin_s) {
    throw InputError(formatted("--to ({:g}) must be at least {:g} s later than --from ({:g}).", span.to_s, token_bin_s,
                               span.from_s));
  }
  return span;
}

}  // namespace tokwatt::cli
