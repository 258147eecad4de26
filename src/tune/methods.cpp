#include "tune/methods.hpp"

#include <algorithm>

#include "analysis/quick.hpp"
#include "base/format.hpp"
#include "run/fields.hpp"
#include "tune/forecast.hpp"

namespace tokwatt::tune {
namespace {

constexpr double usual_idle_s = 3;
constexpr double usual_window_s = 180;
/// What a gate and a precision commonly take beyond their least.
constexpr double usual_wait_s = 90;

const run::Field* demo_field(const Varied& varied) {
  const bool served = has_flag({"--max-num-seqs", "--max-num-batched-tokens"}, varied.flag) && !varied.values.empty();
  return served ? run::field_named("--demo" + varied.flag.substr(1)) : nullptr;
}

run::RunPatch warmed_patch(run::RunPatch patch) {
  patch.idle_s = patch.idle_s.value_or(usual_idle_s);
  if (patch.quick == true || patch.defaults_file) return patch;
  if (patch.warmup.value_or("gate") == "gate") patch.ramp_s = patch.ramp_s.value_or(0);
  patch.window_s = patch.window_s.value_or(usual_window_s);
  patch.windows = patch.windows.value_or(1);
  return patch;
}

run::RunPatch screen_patch(const run::RunPatch& warmed, bool conversations) {
  run::RunPatch screen{.cleared = {"--warmup", "--warmup-timeout", "--ramp", "--window", "--windows", "--precision",
                                   "--min-time", "--max-time", "--defaults"}};
  // A quick level does not wait for conversations to build up.
  screen.quick = !conversations;
  if (conversations) {
    screen.warmup = "none";
    screen.ramp_s = analysis::quick_lead_s;
    screen.window_s = analysis::quick_level_s - analysis::quick_lead_s;
    screen.windows = 1;
  }
  return run::overlaid(warmed, screen);
}

double expected_time_s(const run::RunSpec& spec) {
  const run::TimeNeeded needed = run::time_needed(spec.method.levels).value();
  return spec.method.idle_s + std::min(needed.least_s + usual_wait_s, needed.most_s);
}

}  // namespace

Methods::Methods(const run::RunPatch& asked) : warmed_(warmed_patch(asked)) {
  const char* one_load =
      "tune compares settings at one steady load. Pass one --rate, one --concurrency or --workload, and no "
      "--trace, --num-prompts or --probe.";
  if (asked.trace_path || asked.request_count || asked.probe == true) throw InputError(one_load);
  warmed_spec_ = run::resolve(warmed_);
  run::check_site(warmed_spec_.site);
  if (warmed_spec_.method.levels.size() != 1) throw InputError(one_load);
  if (std::ranges::count(warmed_spec_.site.sensors.sensors, "none") > 0)
    throw InputError("tune compares energy, so it cannot work with --sensor none.");
  std::vector<Warning> told_later;
  const bool conversations = run::read_workload(warmed_spec_.work, 0, told_later).spec.turns.high() > 1;
  screen_ = screen_patch(warmed_, conversations);
  if (expected_s(Stage::screen) > expected_s(Stage::confirm)) screen_ = warmed_;
}

run::RunSpec Methods::spec_for(const Step& step, const Space& space) const {
  run::RunPatch patch = step.stage == Stage::screen ? screen_ : warmed_;
  const Words command = space.applied(space.serve, step.candidate.variant);
  if (warmed_spec_.site.demo) {
    for (const Varied& varied : space.varied) {
      if (const std::optional<std::string> value = value_of(command, varied.flag))
        demo_field(varied)->set(patch, {*value});
    }
    if (!space.limits_w.empty()) patch.demo_power_limit_w = space.limit_w(step.candidate.limit);
  }
  // So that `calibrate` and the forecast model each trial as it ran.
  if (!warmed_spec_.site.demo || patch.deployment) {
    const Words from_command = deployment_pairs(command);
    patch.deployment = patch.deployment.value_or(Words());
    patch.deployment->insert(patch.deployment->end(), from_command.begin(), from_command.end());
  }
  run::RunSpec spec = run::resolve(patch);
  spec.server_name = formatted("{} {}", stage_name(step.stage), space.name(step.candidate));
  spec.method.levels.front().label = spec.server_name;
  spec.method.levels.front().load.step = number_of(step, space);
  spec.method.levels.front().load.shared_draws = draws_of(step);
  return spec;
}

double Methods::expected_s(Stage stage) const {
  return expected_time_s(stage == Stage::screen ? run::resolve(screen_) : warmed_spec_);
}

void check_demo_flags(const std::vector<Varied>& varied) {
  for (const Varied& one : varied) {
    if (demo_field(one) == nullptr) {
      throw InputError(
          formatted("the demo's server has no flag {} to vary. It takes values for max-num-seqs and "
                    "max-num-batched-tokens.",
                    printable(one.flag)));
    }
  }
}

}  // namespace tokwatt::tune
