#pragma once

#include <algorithm>
#include <functional>

#include "load/generators.hpp"
#include "simulator/world.hpp"
#include "stats/random.hpp"
#include "watch/watched.hpp"

namespace tokwatt::watch {

/// A ledger beside the simulated server, in virtual time, with the truth to hold it to.
class VirtualWatch {
 public:
  static constexpr int tokens_per_word = 32;

  /// The ledger is told of `gpus` copies of the one GPU.
  explicit VirtualWatch(simulator::EngineSpec engine = {}, std::uint64_t seed = 1, int gpus = 1)
      : world(with_short_prompts(engine), {}, seed, -2),
        watched{.ledger = Ledger(std::vector(gpus, world.devices().front()), 1)},
        seed_(seed),
        gpus_(gpus) {
    watched.ledger.expect_server("server", 1);
    run_until(0);
    watched.ledger.begin_at(0);
  }

  /// Takes the place of the load before it.
  void offer(double rate, workload::Spec spec) {
    stop();
    spec.seed = stats::mix_seed(seed_, ++loads_offered_);
    loads_.push_back(load::make_load(world, {},
                                     {.spec = spec,
                                      .model = simulator::model_name,
                                      .salt = spec.seed,
                                      .scale = {tokens_per_word, tokens_per_word}}));
    loads_.back()->start({.start_s = world.now_s(), .rate = rate});
  }

  void stop() {
    if (!loads_.empty()) loads_.back()->stop();
    // Each is kept until its last answers and timers are long past.
    if (loads_.size() > 8) loads_.erase(loads_.begin());
  }

  void run_until(double until_s) {
    for (; tick_ / 2.0 <= until_s; ++tick_) {
      world.sleep_until(tick_ / 2.0);
      Batch batch;
      for (const auto& load : loads_) load->collect(batch);
      world.collect(batch);
      if (!batch.samples.empty()) read_sensor(batch.samples.back().sample);
      if (tick_ % 2 == 0) read_server();
      watched.now_s = world.now_s();
      watched.ledger.settle(watched.now_s);
    }
  }

  /// Runs on for the last readings.
  const Ledger& end_at(double end_s) {
    watched.ledger.end_at(end_s);
    run_until(end_s + 3);
    watched.ledger.settle(HUGE_VAL);
    return watched.ledger;
  }

  simulator::World world;
  Watched watched;
  /// Each may change what is read. A sample is dropped where the first returns false.
  std::function<bool(Sample&)> on_sample = [](Sample&) { return true; };
  std::function<void(Scrape&)> on_scrape = [](Scrape&) {};

 private:
  static simulator::EngineSpec with_short_prompts(simulator::EngineSpec engine) {
    engine.tokens_per_word = tokens_per_word;
    return engine;
  }

  void read_sensor(Sample sample) {
    if (!on_sample(sample)) return;
    for (int gpu = 0; gpu < gpus_; ++gpu) watched.ledger.take({gpu, sample});
  }

  void read_server() {
    const auto is_watched = [&](std::string_view name) { return std::ranges::count(names_, name) > 0; };
    Scrape scrape{world.now_s(), sensors::parse_exposition(world.server().metrics(), is_watched)};
    on_scrape(scrape);
    watched.ledger.take("server", scrape);
  }

  std::uint64_t seed_;
  int gpus_;
  int tick_ = -3;
  int loads_offered_ = 0;
  std::vector<std::string_view> names_ = watched_names(true);
  std::vector<std::unique_ptr<load::Load>> loads_;
};

/// Every 40 s a new rate and a new length of prompts, and now and then a rest.
inline void offer_changing_traffic(VirtualWatch& watch, double until_s, std::uint64_t seed, double prompt_scale = 1) {
  stats::Random random(seed);
  for (int turn = 1; 40 * turn <= until_s; ++turn) {
    const int prompt = static_cast<int>(prompt_scale * random.between(128, 4000));
    const double rate = 0.5 + 3 * random.uniform();
    turn % 5 == 0
        ? watch.stop()
        : watch.offer(rate, {.input = workload::Lengths::fixed(prompt), .output = workload::Lengths::uniform(32, 160)});
    watch.run_until(40 * turn);
  }
}

}  // namespace tokwatt::watch
