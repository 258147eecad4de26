#pragma once

#include <string>

#include "report/prediction.hpp"

namespace tokwatt::text {

/// A run's prediction beside its measurement; empty if there is nothing to say.
std::string prediction_text(const analysis::RunResult& result, const calibrate::Prediction& prediction);

}  // namespace tokwatt::text
