#include "run/levels.hpp"

#include <cmath>

#include "analysis/quick.hpp"
#include "base/format.hpp"
#include "run/defaults_file.hpp"
#include "run/fields.hpp"

namespace tokwatt::run {
namespace {

constexpr std::size_t most_levels = 1000;

bool counts_requests(const RunPatch& patch) { return patch.request_count || patch.trace_path; }

void refuse_together(const RunPatch& patch, const std::string& flag, const std::vector<std::string>& others,
                     const std::string& why) {
  const auto in_force = [&patch](const std::string& name) {
    const Field& field = *field_named(name);
    return field.given(patch) && (!field.holds<RunPatch::Switch>() || field.words(patch).empty());
  };
  for (const std::string& other : others) {
    if (in_force(flag) && in_force(other)) {
      throw InputError(formatted("{} and {} do not go together: {}.", flag, other, why));
    }
  }
}

WarmupSpec warmup_spec(const RunPatch& patch, const analysis::Defaults& defaults) {
  WarmupSpec plan;
  plan.gate.timeout_s = patch.warmup_timeout_s.value_or(defaults.warmup_timeout_s.value_or(plan.gate.timeout_s));
  const std::string mode = patch.warmup.value_or(counts_requests(patch) ? "none" : "gate");
  if (mode == "fixed") {
    plan.fixed_s = defaults.fixed_warmup_s.value_or(300);
    plan.warm_fixed_s = defaults.warm_fixed_warmup_s;
  } else if (mode == "published") {
    plan.gate.kind = GateKind::published;
  } else if (mode != "gate") {
    plan.fixed_s = mode == "none" ? 0 : parse_number(mode);
    if (!plan.fixed_s || *plan.fixed_s < 0 || *plan.fixed_s > 86400) {
      throw InputError(
          formatted("--warmup takes gate, published, fixed, none or 0 to 86400 seconds, not '{}'.", printable(mode)));
    }
  }
  return plan;
}

std::optional<analysis::PrecisionRules> precision_rules(const RunPatch& patch) {
  if (!patch.precision) {
    if (patch.min_time_s || patch.max_time_s) throw InputError("--min-time and --max-time need --precision.");
    return std::nullopt;
  }
  refuse_together(patch, "--precision", {"--num-prompts", "--trace", "--probe"}, "each says when a level ends");
  analysis::PrecisionRules rules{.half_width = fraction_for("--precision", *patch.precision, {1e-4, 0.5})};
  // With windows named, the ceiling is the time that they would have taken.
  const LevelSpec standard;
  rules.ceiling_s =
      patch.max_time_s.value_or(patch.window_s.value_or(standard.window_s) * patch.windows.value_or(standard.windows));
  rules.floor_s = patch.min_time_s.value_or(std::min(rules.floor_s, rules.ceiling_s));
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

LevelSpec quick_pattern(const RunPatch& patch) {
  refuse_together(patch, "--quick",
                  {"--warmup", "--warmup-timeout", "--ramp", "--window", "--windows", "--precision", "--min-time",
                   "--max-time", "--defaults", "--num-prompts", "--trace", "--probe"},
                  "a quick level is always one minute of steady load. Leave out one of the two");
  return {.load = {.concurrency = patch.max_concurrency},
          .warmup = {.fixed_s = analysis::quick_lead_s, .projected = true},
          .ramp_s = 0,
          .window_s = analysis::quick_level_s - analysis::quick_lead_s,
          .windows = 1,
          .drain_s = patch.drain_s};
}

}  // namespace

LevelSpec level_pattern(const RunPatch& patch) {
  if (*patch.quick) return quick_pattern(patch);
  const analysis::Defaults defaults = patch.defaults_file ? read_defaults(*patch.defaults_file) : analysis::Defaults();
  LevelSpec plan{.load = {.concurrency = patch.max_concurrency, .request_count = patch.request_count},
                 .warmup = warmup_spec(patch, defaults),
                 .precision = precision_rules(patch),
                 .drain_s = patch.drain_s};
  // The ramp lets the batch fill, which a gate has more than done.
  const bool needs_ramp = !counts_requests(patch) && (!plan.precision || plan.warmup.fixed_s);
  plan.ramp_s = patch.ramp_s.value_or(needs_ramp ? defaults.ramp_s.value_or(plan.ramp_s) : 0);
  plan.window_s = patch.window_s.value_or(defaults.window_s.value_or(plan.window_s));
  plan.windows = patch.windows.value_or(counts_requests(patch) ? 1 : plan.windows);
  if (counts_requests(patch) && !plan.warmup.fixed_s) {
    throw InputError("--warmup gate takes as long as it needs, but --num-prompts or a trace runs out. Give a time.");
  }
  return plan;
}

std::vector<LevelSpec> levels_from(const RunPatch& patch, const LevelSpec& pattern) {
  refuse_together(patch, "--concurrency", {"--rate", "--max-concurrency"},
                  "choose an open or a closed loop, or cap a rate with --max-concurrency");
  refuse_together(patch, "--probe",
                  {"--rate", "--concurrency", "--max-concurrency", "--num-prompts", "--trace", "--dataset-path",
                   "--input-len", "--output-len", "--turns", "--context-len", "--ramp", "--window", "--windows"},
                  "the probe chooses its own levels");
  refuse_together(patch, "--num-prompts", {"--window"}, "each says when a level ends");
  if (*patch.probe) return probe_levels(pattern.warmup);
  if (patch.rates == "auto") {
    if (counts_requests(patch)) throw InputError("--rate auto cannot go with --num-prompts or a trace.");
    return {};
  }

  std::vector<LevelSpec> plans;
  const auto add = [&](std::optional<double> rate, std::optional<int> concurrency) {
    LevelSpec& plan = plans.emplace_back(pattern);
    plan.load.step = static_cast<int>(plans.size()) - 1;
    plan.load.rate = rate;
    plan.load.concurrency = concurrency;
  };
  const auto add_unpaced = [&] {
    const std::optional<int> at_once = patch.max_concurrency ? patch.max_concurrency : patch.request_count;
    if (!at_once) throw InputError("--rate inf needs --max-concurrency or --num-prompts to bound it.");
    add(std::nullopt, at_once);
  };
  if (patch.concurrencies) {
    for (const std::string& word : list_for("--concurrency", *patch.concurrencies)) {
      add(std::nullopt, whole_number_for("--concurrency", word, {1, 1e6}));
    }
  } else if (patch.rates) {
    for (const std::string& word : list_for("--rate", *patch.rates)) {
      word == "inf" ? add_unpaced() : add(number_for("--rate", word, {0.001, 1e6}), patch.max_concurrency);
    }
  } else if (patch.trace_path && !patch.max_concurrency) {
    add(std::nullopt, std::nullopt);
  } else if (patch.max_concurrency || patch.request_count) {
    add_unpaced();
  } else if (*patch.demo && patch.turns) {
    // No rate suits conversations of every length, and a closed loop cannot overload the server.
    for (const int concurrency : {8, 64}) add(std::nullopt, concurrency);
  } else if (*patch.demo) {
    for (const double rate : {2, 10, 40}) add(rate, std::nullopt);
  }
  return plans;
}

}  // namespace tokwatt::run
