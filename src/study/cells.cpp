#include "study/cells.hpp"

#include <algorithm>
#include <array>
#include <sstream>

#include "base/format.hpp"
#include "run/fields.hpp"
#include "run/sha256.hpp"
#include "stats/random.hpp"

namespace tokwatt::study {
namespace {

constexpr std::size_t most_cells = 10'000;

int step_of(const run::LevelSpec& cell, int repeat) {
  const std::string identity = formatted("{}\n{} {} {} {}", cell.label, repeat, static_cast<int>(cell.arm),
                                         cell.load.rate.value_or(0), cell.load.concurrency.value_or(0));
  return static_cast<int>(std::stoul(run::sha256_hex(identity).substr(0, 8), nullptr, 16) >> 1);
}

std::vector<run::LevelSpec> arm_cells(const Protocol& protocol, const run::LevelSpec& pattern) {
  std::vector<run::LevelSpec> cells;
  if (pattern.arm == Arm::stress) {
    cells.push_back(pattern);
    cells.back().load = {.concurrency = protocol.stress.concurrency,
                         .input_tokens = protocol.stress.input_tokens,
                         .output_tokens = protocol.stress.output_tokens};
    return cells;
  }
  for (const double rate : protocol.rates) cells.emplace_back(pattern).load.rate = rate;
  for (const int concurrency : protocol.concurrencies) cells.emplace_back(pattern).load.concurrency = concurrency;
  return cells;
}

/// Where the protocol sets the first flag that a refusal names, leaving out those that were typed.
std::string place_at_fault(std::string refusal, const Protocol& protocol, const Server& server,
                           const run::RunPatch& typed) {
  std::ranges::replace_if(refusal, [](char letter) { return letter == ',' || letter == '.' || letter == ':'; }, ' ');
  std::istringstream words(refusal);
  for (std::string word; words >> word;) {
    for (const Places* places : {&server.places, &protocol.places}) {
      if (places->contains(word) && !run::field_named(word)->given(typed)) return places->at(word);
    }
  }
  return "";
}

run::RunSpec spec_for(const Protocol& protocol, const Server& server, const run::RunPatch& typed) {
  const std::array layers{protocol.measure, server.measure, typed};
  try {
    if (protocol.kind != Kind::compare && run::overlaid(layers).quick == true)
      throw InputError("a window or thermal study needs levels of several minutes, so it takes no --quick.");
    return run::resolve(layers);
  } catch (const InputError& error) {
    throw InputError(place_at_fault(error.what(), protocol, server, typed) + error.what());
  }
}

}  // namespace

std::vector<Block> blocks_of(const Protocol& protocol, const run::RunPatch& typed, std::uint64_t seed) {
  for (const run::Field* field : run::given_fields(typed)) {
    if (field->is(run::chooses_levels))
      throw InputError(formatted("a study's levels come from its grid, so it takes no {}.", field->flag()));
  }
  const std::size_t loads = protocol.rates.size() + protocol.concurrencies.size() + 1;
  if (loads * protocol.arms.size() * protocol.servers.size() * protocol.repeats > most_cells) {
    throw InputError(formatted("the grid is past the limit of {} cells.", most_cells));
  }
  stats::Random random(seed);
  std::vector<Block> blocks;
  for (int repeat = 0; repeat < protocol.repeats; ++repeat) {
    std::vector<Server> servers = protocol.servers;
    if (protocol.shuffle) random.shuffle(servers);
    for (const Server& server : servers) {
      Block block{server, repeat, spec_for(protocol, server, typed)};
      block.spec.server_name = server.name;
      run::LevelSpec pattern = block.spec.method.pattern;
      pattern.label = server.name;
      if (protocol.kind != Kind::compare) pattern.warmup.gate.kind = GateKind::published;
      for (const Arm arm : protocol.arms) {
        pattern.arm = arm;
        std::vector<run::LevelSpec> cells = arm_cells(protocol, pattern);
        if (protocol.shuffle) random.shuffle(cells);
        for (run::LevelSpec& cell : cells) cell.load.step = step_of(cell, repeat);
        block.cells.insert(block.cells.end(), cells.begin(), cells.end());
      }
      blocks.push_back(std::move(block));
    }
  }
  return blocks;
}

std::vector<run::LevelSpec> cells_of(const std::vector<Block>& blocks) {
  std::vector<run::LevelSpec> cells;
  for (const Block& block : blocks) cells.insert(cells.end(), block.cells.begin(), block.cells.end());
  return cells;
}

double idle_s_of(const std::vector<Block>& blocks) {
  double idle_s = 0;
  for (const Block& block : blocks) {
    for (const run::LevelSpec& cell : block.cells) {
      if (cell.arm != Arm::warm || &cell == block.cells.data()) idle_s += block.spec.method.idle_s;
    }
  }
  return idle_s;
}

}  // namespace tokwatt::study
