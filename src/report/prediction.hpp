#pragma once

#include <array>

#include "base/json_fwd.hpp"
#include "report/contents.hpp"

// A run's prediction beside its measurement. docs/calibration.md describes both forms.
namespace tokwatt::report {

/// One figure, as it was measured and as it was predicted.
struct Pair {
  const char* name;
  std::optional<double> measured;
  std::optional<double> predicted;

  [[nodiscard]] std::optional<double> error() const {
    return predicted && measured > 0 ? std::optional(*predicted / *measured - 1) : std::nullopt;
  }
};

std::array<Pair, 5> pairs_of(const analysis::LevelResult& level, const calibrate::PredictedLevel& predicted);

/// How near TPOT came to the hardware's limit.
std::optional<double> share_of_limit(const analysis::LevelResult& level, const calibrate::PredictedLevel& predicted);

Json prediction_json(const analysis::RunResult& result, const calibrate::Prediction& prediction);

}  // namespace tokwatt::report
