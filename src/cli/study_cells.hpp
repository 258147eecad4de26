#pragma once

#include "cli/measure_options.hpp"
#include "cli/study_protocol.hpp"

namespace tokwatt::cli {

/// The cells that are measured in one life of one server.
struct StudyBlock {
  ServerVariant server;
  int repeat = 0;
  MeasureOptions options;
  std::vector<run::LevelSpec> cells;
};

/// The study in the order it is run. `typed` are the command line's flags, which outrank the protocol's.
/// A cell's step comes from what it is and not from its place, so it survives a change of the grid before a resume.
std::vector<StudyBlock> study_blocks(const StudyProtocol& protocol, const Flags& typed, std::uint64_t seed);

}  // namespace tokwatt::cli
