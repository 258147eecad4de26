#include "faults/trial.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "analysis/level.hpp"
#include "faults/faulty_meter.hpp"
#include "faults/faulty_transport.hpp"
#include "load/generators.hpp"
#include "recording/recording.hpp"
#include "run/level_runner.hpp"
#include "simulator/world.hpp"
#include "stats/summary.hpp"

namespace tokwatt::faults {
namespace {

constexpr double idle_s = 10;
constexpr double never_s = 1e9;
constexpr int tokens_per_word = 32;

class ScratchFolder {
 public:
  ScratchFolder() {
    std::string name = std::filesystem::temp_directory_path() / "tokwatt-faults-XXXXXX";
    path = mkdtemp(name.data());
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder() { std::filesystem::remove_all(path); }

  std::filesystem::path path;
};

std::unique_ptr<simulator::World> world_of(simulator::EngineSpec engine, const Setting& setting) {
  engine.kv_blocks = setting.job->kv_blocks;
  engine.tokens_per_word = tokens_per_word;
  return std::make_unique<simulator::World>(engine, simulator::GpuSpec{}, ~setting.seed, -idle_s - run::lead_in_s);
}

std::unique_ptr<load::Load> load_on(net::Transport& transport, workload::Spec spec) {
  return load::make_load(
      transport, {},
      {.spec = std::move(spec), .model = simulator::model_name, .scale = {tokens_per_word, tokens_per_word}});
}

/// A second load generator. Its size is its share of this run's own rate, or of a prefill's worth of the GPU.
std::unique_ptr<load::Load> start_other_client(simulator::World& world, const Setting& setting, const Fault& fault) {
  workload::Spec spec = setting.workload();
  spec.seed = ~spec.seed;
  const workload::LevelLoad& own = setting.job->level.load;
  constexpr double tokens_per_client_s = 140;
  const double own_rate = own.rate.value_or(own.concurrency.value_or(0) * tokens_per_client_s / spec.output.mean());
  workload::LevelLoad order{.level = 1, .start_s = fault.span.from_s, .rate = fault.size * own_rate};
  if (fault.kind == Kind::other_prompts) {
    order.rate = fault.size * 5;
    order.input_tokens = 4000;
    order.output_tokens = 1;
  }
  std::unique_ptr<load::Load> other = load_on(world, std::move(spec));
  other->start(order);
  world.at(fault.span.to_s, [load = other.get()] { load->stop(); });
  return other;
}

/// Sets up a fault of the server or of a neighbour, and returns the other client if there is one.
std::unique_ptr<load::Load> disturb(simulator::World& world, const Setting& setting, const Fault& fault) {
  const auto during = [&](simulator::Disturbance disturbance) {
    world.at(fault.span.from_s, [&world, disturbance] { world.gpu().disturb(disturbance); });
    world.at(fault.span.to_s, [&world] { world.gpu().disturb({}); });
  };
  const auto hang = [&](double spinning_w) {
    world.at(fault.span.from_s, [&world, fault, spinning_w] { world.server().hang(fault.span.to_s, spinning_w); });
  };
  switch (fault.kind) {
    case Kind::server_hang:
      hang(1);
      break;
    case Kind::server_spin:
      hang(330);
      break;
    case Kind::server_slow:
      during({.slowdown = 1 + fault.size});
      break;
    case Kind::co_tenant:
    case Kind::co_tenant_unlisted:
      during({.foreign_w = fault.size});
      break;
    case Kind::other_with_reset:
      world.at(fault.span.from_s + std::min(10.0, fault.span.seconds() / 2),
               [&world] { world.server().reset_counters(); });
      [[fallthrough]];
    case Kind::other_answers:
    case Kind::other_prompts:
    case Kind::other_unmetered:
      return start_other_client(world, setting, fault);
    default:
      break;
  }
  return nullptr;
}

/// As a copy that lost some lines would be. The size is the share of the rows.
void lose_rows(LevelData& data, const Fault& fault, std::uint64_t seed) {
  stats::Random random(seed);
  const auto is_lost = [&](Kind kind, double time_s) {
    return fault.is(kind, time_s) && random.uniform() < fault.size;
  };
  std::erase_if(data.requests, [&](const Request& request) { return is_lost(Kind::requests_lost, request.due_s); });
  std::erase_if(data.tokens, [&](const TokenBin& bin) {
    return is_lost(Kind::tokens_lost, static_cast<double>(bin.bin) * token_bin_s);
  });
}

void record(const std::filesystem::path& folder, const Setting& setting, const Fault& fault) {
  const std::unique_ptr<simulator::World> world = world_of(setting.engine, setting);
  if (fault.kind != Kind::other_unmetered) world->watch_server();
  const std::unique_ptr<load::Load> other = disturb(*world, setting, fault);
  FaultyTransport transport(*world, fault, setting.seed);
  FaultyMeter meter(*world, setting.sensor, fault);
  const std::unique_ptr<load::Load> load = load_on(transport, setting.workload());
  recording::RunWriter writer = recording::RunWriter::create(folder, {.simulated = true, .devices = meter.devices()});
  try {
    run::LevelRunner({transport, *load, meter, never_s}, writer, {}, 0, idle_s).measure(setting.job->level, 0);
  } catch (const RunError&) {  // NOLINT(bugprone-empty-catch): a run that gives up is saved, and judged as any other
  }
}

}  // namespace

analysis::LevelResult measure(const Setting& setting, const Fault& fault) {
  return analysis::analyze_level(recorded(setting, fault), {});
}

LevelData recorded(const Setting& setting, const Fault& fault) {
  const ScratchFolder folder;
  record(folder.path, setting, fault);
  const std::unique_ptr<recording::Recording> recording = recording::open_recording(folder.path);
  LevelData data = recording->read(recording->levels().front());
  lose_rows(data, fault, setting.seed);
  return data;
}

Truth twin_of(const Setting& setting, double until_s) {
  const std::unique_ptr<simulator::World> world = world_of({}, setting);
  const std::unique_ptr<load::Load> load = load_on(*world, setting.workload());
  load->start(setting.job->level.load);
  Truth truth;
  for (int tick = 0; world->now_s() <= until_s; ++tick) {
    world->sleep_until(tick * token_bin_s);
    Batch unused;
    load->collect(unused);
    world->collect(unused);
    truth.joules.add(world->gpu().now_s(), world->gpu().true_joules());
    truth.tokens.add(world->now_s(), static_cast<double>(world->server().generated_tokens()));
  }
  return truth;
}

double steady_j_per_token(const Job& job, double seconds) {
  constexpr double warm_s = 400;
  const double block_s = job.turns == "1" ? 100 : 1000;  // long beside a conversation
  const Setting setting{.job = &job, .seed = ~std::uint64_t{0}};
  const Truth truth = twin_of(setting, warm_s + seconds);
  if (!job.level.load.rate) return truth.j_per_token({warm_s, warm_s + seconds});
  const int blocks = static_cast<int>(seconds / block_s);
  // A line through the blocks takes out what is left of the luck of the arrivals.
  const stats::Line line = stats::fit_line(truth.tokens.rates(warm_s, warm_s + seconds, blocks),
                                           truth.joules.rates(warm_s, warm_s + seconds, blocks));
  const double offered = *job.level.load.rate * setting.workload().turns.mean() * setting.workload().output.mean();
  return line.at(offered) / offered;
}

}  // namespace tokwatt::faults
