#pragma once

#include <string>

#include "study/cells.hpp"
#include "study/conclusion.hpp"

namespace tokwatt::text {

/// A study's cells and its GPU time, before it is run.
std::string dry_run_text(const study::Protocol& protocol, const std::vector<study::Block>& blocks);

std::string conclusion_text(const study::Protocol& protocol, const std::string& registered_sha256,
                            const study::Findings& findings);

}  // namespace tokwatt::text
