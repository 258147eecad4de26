#pragma once

#include <string>

#include "analysis/gate.hpp"

namespace tokwatt::analysis {

/// What kept a gate shut, and what to do about it.
struct ShutGate {
  std::string cause;
  std::string remedy;
};

/// `gate` is the level's reading by `rules`, which did not open.
ShutGate explain_shut_gate(const LevelData& data, const GateRules& rules, const GateReading& gate);

}  // namespace tokwatt::analysis
