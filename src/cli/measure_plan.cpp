#include "cli/measure_plan.hpp"

#include <cmath>

#include "base/format.hpp"
#include "base/json.hpp"
#include "cli/defaults_file.hpp"

namespace tokwatt::cli {
namespace {

constexpr std::size_t most_levels = 1000;

bool counts_requests(const MeasureOptions& options) { return options.request_count || options.load.trace_path; }

void refuse_together(const MeasureOptions& options, const std::string& flag, const std::vector<std::string>& others,
                     const std::string& why) {
  for (const std::string& other : others) {
    if (options.flags.contains(flag) && options.flags.contains(other)) {
      throw InputError(formatted("{} and {} do not go together: {}.", flag, other, why));
    }
  }
}

run::WarmupSpec warmup_plan(const MeasureOptions& options, const analysis::Defaults& defaults) {
  run::WarmupSpec plan;
  plan.gate.timeout_s = options.warmup_timeout_s.value_or(defaults.warmup_timeout_s.value_or(plan.gate.timeout_s));
  const std::string mode = options.warmup.value_or(counts_requests(options) ? "none" : "gate");
  if (mode == "fixed") {
    plan.fixed_s = defaults.fixed_warmup_s.value_or(300);
    plan.warm_fixed_s = defaults.warm_fixed_warmup_s;
  } else if (mode != "gate") {
    plan.fixed_s = mode == "none" ? 0 : parse_number(mode);
    if (!plan.fixed_s || *plan.fixed_s < 0 || *plan.fixed_s > 86400) {
      throw InputError(formatted("--warmup takes gate, fixed, none or 0 to 86400 seconds, not '{}'.", printable(mode)));
    }
  }
  return plan;
}

std::optional<analysis::PrecisionRules> precision_rules(const MeasureOptions& options) {
  if (!options.precision) {
    if (options.min_time_s || options.max_time_s) throw InputError("--min-time and --max-time need --precision.");
    return std::nullopt;
  }
  refuse_together(options, "--precision", {"--num-prompts", "--trace", "--probe"}, "each says when a level ends");
  analysis::PrecisionRules rules{.half_width = fraction_for("--precision", *options.precision, {1e-4, 0.5})};
  // With windows named, the ceiling is the time that they would have taken.
  const run::LevelSpec standard;
  rules.ceiling_s = options.max_time_s.value_or(options.window_s.value_or(standard.window_s) *
                                                options.windows.value_or(standard.windows));
  rules.floor_s = options.min_time_s.value_or(std::min(rules.floor_s, rules.ceiling_s));
  if (rules.floor_s > rules.ceiling_s) {
    throw InputError(formatted("--min-time is longer than --max-time, which is {:g} s.", rules.ceiling_s));
  }
  return rules;
}

std::vector<std::string> list_for(const std::string& flag, const std::string& text) {
  std::vector<std::string> words = comma_separated(text);
  if (words.empty() || words.size() > most_levels) {
    throw InputError(formatted("{} takes from 1 to {} values, separated by commas.", flag, most_levels));
  }
  return words;
}

std::string clock_text(double seconds) {
  if (seconds < 120) return formatted("{:.0f} s", seconds);
  const long minutes = std::lround(seconds / 60);
  return minutes < 60 ? formatted("{} min", minutes) : formatted("{} h {} min", minutes / 60, minutes % 60);
}

}  // namespace

run::LevelSpec level_template(const MeasureOptions& options) {
  const analysis::Defaults defaults =
      options.defaults_file ? read_defaults(*options.defaults_file) : analysis::Defaults();
  run::LevelSpec plan{.load = {.concurrency = options.max_concurrency, .request_count = options.request_count},
                      .warmup = warmup_plan(options, defaults),
                      .precision = precision_rules(options),
                      .drain_s = options.drain_s};
  // The ramp lets the batch fill, which a gate has more than done.
  const bool needs_ramp = !counts_requests(options) && (!plan.precision || plan.warmup.fixed_s);
  plan.ramp_s = options.ramp_s.value_or(needs_ramp ? defaults.ramp_s.value_or(plan.ramp_s) : 0);
  plan.window_s = options.window_s.value_or(defaults.window_s.value_or(plan.window_s));
  plan.windows = options.windows.value_or(counts_requests(options) ? 1 : plan.windows);
  if (counts_requests(options) && !plan.warmup.fixed_s) {
    throw InputError("--warmup gate takes as long as it needs, but --num-prompts or a trace runs out. Give a time.");
  }
  return plan;
}

std::vector<run::LevelSpec> planned_levels(const MeasureOptions& options) {
  refuse_together(options, "--concurrency", {"--rate", "--max-concurrency"},
                  "choose an open or a closed loop, or cap a rate with --max-concurrency");
  refuse_together(options, "--probe",
                  {"--rate", "--concurrency", "--max-concurrency", "--num-prompts", "--trace", "--dataset-path",
                   "--input-len", "--output-len", "--ramp", "--window", "--windows"},
                  "the probe chooses its own levels");
  refuse_together(options, "--num-prompts", {"--window"}, "each says when a level ends");
  const run::LevelSpec pattern = level_template(options);
  if (options.probe) return run::probe_levels(pattern.warmup);
  if (options.rates == "auto") {
    if (counts_requests(options)) throw InputError("--rate auto cannot go with --num-prompts or a trace.");
    return {};
  }

  std::vector<run::LevelSpec> plans;
  const auto add = [&](std::optional<double> rate, std::optional<int> concurrency) {
    run::LevelSpec& plan = plans.emplace_back(pattern);
    plan.load.step = static_cast<int>(plans.size()) - 1;
    plan.load.rate = rate;
    plan.load.concurrency = concurrency;
  };
  const auto add_unpaced = [&] {
    const std::optional<int> at_once = options.max_concurrency ? options.max_concurrency : options.request_count;
    if (!at_once) throw InputError("--rate inf needs --max-concurrency or --num-prompts to bound it.");
    add(std::nullopt, at_once);
  };
  if (options.concurrencies) {
    for (const std::string& word : list_for("--concurrency", *options.concurrencies)) {
      add(std::nullopt, whole_number_for("--concurrency", word, {1, 1e6}));
    }
  } else if (options.rates) {
    for (const std::string& word : list_for("--rate", *options.rates)) {
      word == "inf" ? add_unpaced() : add(number_for("--rate", word, {0.001, 1e6}), options.max_concurrency);
    }
  } else if (options.load.trace_path && !options.max_concurrency) {
    add(std::nullopt, std::nullopt);
  } else if (options.max_concurrency || options.request_count) {
    add_unpaced();
  } else if (options.demo) {
    for (const double rate : {2, 10, 40}) add(rate, std::nullopt);
  } else {
    throw InputError("no load is chosen. Pass --rate 2,10,40, --rate auto or --concurrency 1,8,64.");
  }
  return plans;
}

Json plan_json(const run::LevelSpec& plan) {
  Json json = {{"warmup", plan.warmup.fixed_s ? "fixed" : "gate"},
               {"fixed_warmup_s", plan.warmup.fixed_s},
               {"warm_fixed_warmup_s", plan.warmup.warm_fixed_s},
               {"warmup_timeout_s", plan.warmup.gate.timeout_s},
               {"ramp_s", plan.ramp_s},
               {"request_count", plan.load.request_count},
               {"drain_s", plan.drain_s}};
  if (plan.precision) {
    json["precision"] = plan.precision->half_width;
    json["min_time_s"] = plan.precision->floor_s;
    json["max_time_s"] = plan.precision->ceiling_s;
  } else {
    json["window_s"] = plan.window_s;
    json["windows"] = plan.windows;
  }
  return json;
}

std::string time_needed_text(const std::vector<run::LevelSpec>& plans, double extra_s) {
  const std::optional<run::TimeNeeded> needed = run::time_needed(plans);
  if (!needed || plans.empty()) return "";
  const std::string least = clock_text(needed->least_s + extra_s);
  const std::string most = clock_text(needed->most_s + extra_s);
  return least == most ? least : formatted("{} to {}", least, most);
}

}  // namespace tokwatt::cli
