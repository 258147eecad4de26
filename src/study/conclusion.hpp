#pragma once

#include <optional>
#include <string>
#include <vector>

#include "study/protocol.hpp"

namespace tokwatt::study {

/// What one or more studies found.
struct Findings {
  std::optional<analysis::WindowStudy> window;
  std::optional<analysis::ThermalStudy> thermal;
  std::vector<analysis::Diff> diffs;  ///< a comparison's, each of one server against the first
  std::string inconclusive;           ///< why a registered study could not be concluded
};

struct Conclusion {
  Findings findings;
  analysis::Disclosure disclosure;
  std::optional<analysis::Defaults> defaults;  ///< for `measure --defaults`
};

/// The run by the protocol's thresholds. It reads nothing but the recording. Throws InputError if too little was
/// measured.
Conclusion conclude(const recording::Recording& recording, const analysis::RunResult& result, const Protocol& protocol);

/// The same by the protocol that the run registered; nothing for a plain run.
Findings registered_findings(const recording::Recording& recording, const analysis::RunResult& result);

}  // namespace tokwatt::study
