#pragma once

#include <optional>

#include "analysis/result.hpp"
#include "base/json_fwd.hpp"
#include "calibrate/prediction.hpp"
#include "cli/command.hpp"
#include "cli/gate_options.hpp"

namespace tokwatt::cli {

/// --json and --verbose.
struct ResultForm {
  bool json = false;
  bool verbose = false;
};

/// Prints the result as `measure` and `analyze` do, and gives their exit status.
Exit print_result(const analysis::RunResult& result, ResultForm form,
                  const calibrate::PredictionOptions& predicting = {}, const GateOptions& gate = {});

/// What it prints as JSON, and what result.json holds.
Json result_document(const analysis::RunResult& result, const calibrate::PredictionOptions& predicting = {});

void add_verbose_flag(Command& command, bool& verbose);

/// --deployment and --constants.
void add_prediction_flags(Command& command, calibrate::PredictionOptions& options);

/// --from and --to.
struct SpanOptions {
  std::optional<double> from_s;
  std::optional<double> to_s;

  void add_to(Command& command);
  /// An end that was not given is infinite. Throws InputError if the two are out of order.
  [[nodiscard]] std::optional<Span> span() const;
};

}  // namespace tokwatt::cli
