#include "tune/tuning.hpp"

#include "base/format.hpp"
#include "base/json.hpp"
#include "recording/run_draft.hpp"
#include "run/resume.hpp"
#include "simulator/gpu.hpp"
#include "tune/campaign.hpp"

namespace tokwatt::tune {
namespace {

std::optional<study::ServerCommands> commands_from(const Asked& asked) {
  if (!asked.serve) {
    if (asked.stop) throw InputError("--stop needs --serve.");
    return std::nullopt;
  }
  study::ServerCommands commands{.start = split_command("--serve", *asked.serve), .timeout_name = "--wait-for-server"};
  if (asked.stop) commands.stop = split_command("--stop", *asked.stop);
  if (asked.patch.ready_timeout_s > 0) commands.ready_timeout_s = *asked.patch.ready_timeout_s;
  return commands;
}

Rules rules_from(const Asked& asked, Rules rules) {
  if (asked.budget) rules.budget_s = seconds_for("--budget", *asked.budget, {1, 30 * 86400});
  rules.trials = asked.trials.value_or(rules.trials);
  rules.repeats = asked.repeats.value_or(rules.repeats);
  return rules;
}

void check_budget(const Rules& rules, const Methods& methods) {
  const double least_s = 2 * (methods.expected_s(Stage::screen) + methods.expected_s(Stage::confirm));
  if (rules.budget_s >= least_s) return;
  throw InputError(
      formatted("two trials and one pair of confirming runs take about {:.0f} s, and the server's starts come on "
                "top. Raise --budget, or shorten the runs with --quick, or with --warmup and --window.",
                least_s));
}

void add_demo_limits(Space& space, Range range_w, const run::Site& site) {
  const double highest_w = run::demo_gpu(site).power_limit_w;
  if (range_w.low < simulator::lowest_limit_w || range_w.high > highest_w)
    throw InputError(formatted("--power-limit must lie within the {:g}:{:g} W that the simulated GPU allows.",
                               simulator::lowest_limit_w, highest_w));
  space.add_limits(range_w, run::demo_gpu(site).enforced_limit_w());
}

/// The demo's server, with what its flags say of it.
Words demo_command(const run::Site& site) {
  Words command{"tokwatt", "simulate"};
  if (site.demo_max_num_seqs) set_value(command, "--max-num-seqs", std::to_string(*site.demo_max_num_seqs));
  if (site.demo_max_batched_tokens)
    set_value(command, "--max-num-batched-tokens", std::to_string(*site.demo_max_batched_tokens));
  return command;
}

/// A folder never chooses what is run or which limit is changed, so a real search must be typed again.
void check_same_space(const Space& typed, const Space& recorded, bool demo) {
  if (demo && typed.varied.empty() && typed.limits_w.empty()) return;
  const auto check = [&](const char* part, const char* what) {
    if (space_json(typed)[part] != space_json(recorded)[part])
      throw InputError(
          formatted("{} is not as it was when this run began. --resume takes the same flags again.", what));
  };
  check("serve", "--serve");
  check("vary", "--vary");
  for (const char* part : {"limits_w", "found_limit"}) check(part, "--power-limit, or the GPU's own limit,");
}

void check_same_method(const RunInfo& recorded, const Methods& methods, const run::RunPatch& typed) {
  // Secrets are not stored, and nothing else of what was typed may count here.
  const run::RunPatch secrets{.extra_body = typed.extra_body, .headers = typed.headers};
  const Methods before(run::resumed_patch(recorded.settings_asked_json, secrets));
  std::vector<std::string> changes =
      run::changed_method({.settings_in_force_json = formatted(R"({{"method":{}}})", before.warmed().method_json)},
                          methods.warmed(), false);
  if (!changes.empty())
    throw InputError(formatted("--resume goes on with the run's own settings, but {}. Leave those flags out.",
                               joined(changes, "; ")));
}

std::vector<Warning> warnings_at_the_start(const Asked& asked, const Methods& methods, const Testbed* testbed) {
  constexpr double notable_peak = 1.1;
  std::vector<Warning> warnings;
  if (testbed != nullptr && testbed->limits() != nullptr) warnings = testbed->limits()->warnings();
  const std::optional<double> rate = methods.warmed().method.levels.front().load.rate;
  if (rate && asked.peak_rate > notable_peak * *rate) {
    warnings.push_back(
        {"tuned_below_peak",
         formatted("This tunes at the workload's mean of {0:.4g} requests a second, so the pick may miss "
                   "the targets in its busiest minute. To tune for that, add --rate {1:.4g}.",
                   *rate, *asked.peak_rate)});
  }
  return warnings;
}

run::Destination destination_of(const Asked& asked) {
  run::Destination destination = asked.destination;
  // A run that was killed before its first trial left nothing, and its command with --resume must still work.
  const bool searches = !asked.vary.empty() || asked.power_limit;
  if (searches && destination.folder && recording::is_free_for_a_run(*destination.folder)) destination.resume = false;
  return destination;
}

}  // namespace

run::Recorded tune(const Asked& asked, const run::Observer& observer) {
  const std::optional<study::ServerCommands> commands = commands_from(asked);
  const std::optional<Range> range_w =
      asked.power_limit ? std::optional(limit_range_from(*asked.power_limit)) : std::nullopt;
  const std::shared_ptr<void> held = observer.hold_interrupts();
  std::optional<Guardian> guardian;
  if (commands) guardian.emplace(*commands, range_w.has_value(), observer);

  run::RunFolder folder(destination_of(asked), asked.patch.seed, observer);
  const std::optional<Registration> recorded = folder.resumed() ? registration_of(*folder.resumed()) : std::nullopt;
  if (folder.resumed() && !recorded) throw InputError("`tokwatt tune` did not make this run, so it cannot resume it.");
  const run::RunPatch patch =
      recorded ? run::resumed_patch(folder.resumed()->settings_asked_json, asked.patch) : asked.patch;
  const bool demo = patch.demo == true;
  if (demo && commands) throw InputError("--demo has its own simulated server, so it takes no --serve.");
  if (!demo && !commands)
    throw InputError("tune starts the server itself. Pass --serve 'COMMAND', or --demo for a simulated one.");
  const Methods methods(patch);
  const run::Site& site = methods.warmed().site;
  if (recorded) check_same_method(*folder.resumed(), methods, patch);

  Registration registered{.space = {.serve = demo ? demo_command(site) : without_secrets(commands->start)},
                          .rules = rules_from(asked, recorded ? recorded->rules : Rules())};
  Space& space = registered.space;
  space.limit_range = asked.power_limit.value_or("");
  space.varied = varied_from(asked.vary, space.serve);
  if (!recorded && space.varied.empty() && !range_w)
    throw InputError("there is nothing to search. Pass --vary FLAG=A,B or --power-limit LOW:HIGH.");
  check_budget(registered.rules, methods);
  std::optional<Testbed> testbed;
  if (!demo) testbed.emplace(*commands, site, range_w, *guardian, observer);
  if (demo && range_w) add_demo_limits(space, *range_w, site);
  if (!demo && range_w) space.add_limits(*range_w, testbed->limits()->found_w());
  for (const Warning& warning : warnings_at_the_start(asked, methods, testbed ? &*testbed : nullptr)) {
    observer.alert("warning: " + warning.message);
    folder.note_deviation(warning.code, warning.message);
  }
  if (recorded) {
    check_same_space(space, recorded->space, demo);
    space = recorded->space;
  }
  if (demo) check_demo_flags(space.varied);

  folder.register_as(patch, methods.warmed(), registration_json(registered));
  observer.note(formatted("Recording to {}", folder.path().string()));
  return folder.record([&] {
    run_campaign(registered, methods, folder, testbed ? &*testbed : nullptr, observer);
    if (testbed) testbed->finish();
  });
}

}  // namespace tokwatt::tune
