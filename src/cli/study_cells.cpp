#include "cli/study_cells.hpp"

#include "base/format.hpp"
#include "cli/measure_plan.hpp"
#include "cli/registration.hpp"
#include "stats/random.hpp"

namespace tokwatt::cli {
namespace {

constexpr std::size_t most_cells = 10'000;

int step_of(const run::LevelSpec& cell, int repeat) {
  const std::string identity = formatted("{}\n{} {} {} {}", cell.label, repeat, static_cast<int>(cell.arm),
                                         cell.load.rate.value_or(0), cell.load.concurrency.value_or(0));
  return static_cast<int>(std::stoul(sha256_hex(identity).substr(0, 8), nullptr, 16) >> 1);
}

std::vector<run::LevelSpec> arm_cells(const StudyProtocol& protocol, const run::LevelSpec& pattern) {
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

}  // namespace

std::vector<StudyBlock> study_blocks(const StudyProtocol& protocol, const Flags& typed, std::uint64_t seed) {
  for (const char* flag : {"--rate", "--concurrency", "--probe", "--num-prompts", "--trace"}) {
    if (typed.contains(flag))
      throw InputError(formatted("a study's levels come from its grid, so it takes no {}.", flag));
  }
  const std::size_t loads = protocol.rates.size() + protocol.concurrencies.size() + 1;
  if (loads * protocol.arms.size() * protocol.servers.size() * protocol.repeats > most_cells) {
    throw InputError(formatted("the grid is past the limit of {} cells.", most_cells));
  }
  stats::Random random(seed);
  std::vector<StudyBlock> blocks;
  for (int repeat = 0; repeat < protocol.repeats; ++repeat) {
    std::vector<ServerVariant> servers = protocol.servers;
    if (protocol.shuffle) random.shuffle(servers);
    for (const ServerVariant& server : servers) {
      StudyBlock block{server, repeat,
                       parse_measure_flags(overlaid(overlaid(protocol.measure, server.measure), typed))};
      run::LevelSpec pattern = level_template(block.options);
      pattern.label = server.name;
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

}  // namespace tokwatt::cli
