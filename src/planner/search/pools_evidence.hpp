#pragma once

#include "planner/search/evidence.hpp"

// What measurements of separate pools stand behind a prediction.
namespace tokwatt::planner {

/// The errors to expect of pools with this decode worker.
Accuracy pools_accuracy(const ConstantSet& constants, const Deployment& decode);

/// As evidence_for() gives it of one server.
Evidence pools_evidence(const ConstantSet& constants, const Deployment& decode);

}  // namespace tokwatt::planner
