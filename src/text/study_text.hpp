#pragma once

#include <string>

#include "analysis/diff.hpp"
#include "analysis/thermal_study.hpp"
#include "analysis/window_study.hpp"

// For a terminal, within 100 columns. Each ends with its "Deviations".
namespace tokwatt::text {

std::string window_study_text(const analysis::WindowStudy& study);
std::string thermal_study_text(const analysis::ThermalStudy& study);
std::string diff_text(const analysis::Diff& diff);

}  // namespace tokwatt::text
