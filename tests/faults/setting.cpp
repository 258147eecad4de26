#include "faults/setting.hpp"

#include <array>

#include "stats/random.hpp"

namespace tokwatt::faults {
namespace {

const run::WarmupSpec short_warmup{.fixed_s = 120};

run::LevelSpec in_windows(workload::LevelLoad load, int windows, double window_s, run::WarmupSpec warmup = {}) {
  return {.load = load, .warmup = warmup, .window_s = window_s, .windows = windows};
}

run::LevelSpec to_precision(workload::LevelLoad load, double ceiling_s) {
  return {.load = load, .ramp_s = 0, .precision = analysis::PrecisionRules{.ceiling_s = ceiling_s}};
}

}  // namespace

const std::vector<Job>& jobs() {
  static const std::vector<Job> all{
      {"10 req/s, 3 x 90 s", "256", "64", 1, in_windows({.rate = 10}, 3, 90)},
      {"25 req/s, 2 x 30 s", "128", "48", 1, in_windows({.rate = 25}, 2, 30, short_warmup)},
      {"2 req/s, 3 x 240 s", "256", "128", 1, in_windows({.rate = 2}, 3, 240)},
      {"5 req/s, --precision", "256", "128", 1, to_precision({.rate = 5}, 240)},
      {"0.5 req/s, --precision", "256", "256", 1, to_precision({.rate = 0.5}, 720)},
      {"0.4 req/s, long prompts, 240 s", "30000", "400", 1, in_windows({.rate = 0.4}, 1, 240, short_warmup)},
      {"0.2 req/s, long answers, 240 s", "512", "3000", 1, in_windows({.rate = 0.2}, 1, 240, short_warmup)},
      {"4 req/s in bursts, mixed, 120 s", "lognormal:1000:2000:30000", "lognormal:150:150:2000", 0.3,
       in_windows({.rate = 4}, 1, 120, short_warmup)},
      {"1 client, 3 x 30 s", "256", "256", 1, in_windows({.concurrency = 1}, 3, 30)},
      {"8 clients in waves, --precision", "1024", "128", 1, to_precision({.concurrency = 8}, 120)},
      {"4 clients, long answers, 2 x 120 s", "512", "3000", 1, in_windows({.concurrency = 4}, 2, 120, short_warmup)},
      {"12 clients, mixed, 60 s", "uniform:100:900", "uniform:50:350", 1,
       in_windows({.concurrency = 12}, 1, 60, short_warmup)},
      {"2 clients, long prompts, 2 x 60 s", "30000", "400", 1, in_windows({.concurrency = 2}, 2, 60, short_warmup)},
  };
  return all;
}

const std::vector<Job>& conversation_jobs() {
  const auto at = [](double rate) { return in_windows({.rate = rate}, 1, 720); };
  const auto open = [](int concurrency) { return in_windows({.concurrency = concurrency}, 1, 720); };
  static const std::vector<Job> all{
      {"chat, 1 conv/s", "lognormal:100:100:1000", "uniform:16:112", 1, at(1), "exponential:4:20", "exponential:10"},
      {"chat, 0.1 conv/s", "128", "128", 1, at(0.1), "5", "exponential:15"},
      {"agents, 0.2 conv/s", "256", "48", 1, at(0.2), "20", "exponential:3", "8192"},
      {"documents, 0.5 conv/s", "64", "64", 1, at(0.5), "uniform:2:6", "20", "uniform:4000:20000"},
      {"evicting, 0.5 conv/s", "256", "48", 1, at(0.5), "6", "exponential:8", "4096", 12'000},
      {"32 open chats", "128", "uniform:16:112", 1, open(32), "uniform:2:10", "exponential:8"},
      {"8 open agents", "256", "48", 1, open(8), "24", "2", "8192"},
      {"48 open, evicting", "256", "48", 1, open(48), "6", "exponential:12", "4096", 12'000},
  };
  return all;
}

const Job& job_of_few_arrivals() {
  static const Job job{"0.5 req/s, 3 x 240 s", "256", "256", 1, in_windows({.rate = 0.5}, 3, 240, short_warmup)};
  return job;
}

workload::Spec Setting::workload() const {
  return {
      .input = workload::parse_lengths(job->input, "input"),
      .output = workload::parse_lengths(job->output, "output"),
      .burstiness = job->burstiness,
      .seed = seed,
      .turns = workload::parse_lengths(job->turns, "turns", workload::counted_turns),
      .think = workload::parse_durations(job->think, "think"),
      .context = job->context == "0" ? std::nullopt : std::optional(workload::parse_lengths(job->context, "context"))};
}

Setting draw_setting(const Job& job, std::uint64_t seed) {
  constexpr std::array sensors{SensorKind::nvml,    SensorKind::nvml,        SensorKind::nvml,
                               SensorKind::smi_log, SensorKind::whole_watts, SensorKind::exporter};
  stats::Random random(stats::mix_seed(seed, 1));
  return {&job, seed, sensors[random.below(sensors.size())], {.counts_at_end = random.uniform() < 0.3}};
}

}  // namespace tokwatt::faults
