#pragma once

#include "base/json_fwd.hpp"
#include "study/cells.hpp"
#include "study/conclusion.hpp"

namespace tokwatt::report {

/// A study's cells and its GPU time, before it is run.
Json dry_run_json(const study::Protocol& protocol, const std::vector<study::Block>& blocks);

/// What study.json holds. `registered_sha256` differs from the protocol's own if that has changed since.
Json conclusion_json(const study::Protocol& protocol, const std::string& registered_sha256,
                     const study::Findings& findings);

}  // namespace tokwatt::report
