#pragma once

#include "run/spec.hpp"
#include "study/protocol.hpp"

namespace tokwatt::study {

/// The cells that are measured in one life of one server.
struct Block {
  Server server;
  int repeat = 0;
  run::RunSpec spec;
  std::vector<run::LevelSpec> cells;
};

/// The study in the order it is run. `typed` are the command line's flags, which outrank the protocol's.
/// A cell's step comes from what it is and not from its place, so it survives a change of the grid before a resume.
std::vector<Block> blocks_of(const Protocol& protocol, const run::RunPatch& typed, std::uint64_t seed);

/// Every cell, in order.
std::vector<run::LevelSpec> cells_of(const std::vector<Block>& blocks);

/// The time that all the idle baselines take.
double idle_s_of(const std::vector<Block>& blocks);

}  // namespace tokwatt::study
