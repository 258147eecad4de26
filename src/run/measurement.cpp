#include "run/measurement.hpp"

#include "base/format.hpp"
#include "recording/segments.hpp"
#include "run/resume.hpp"

namespace tokwatt::run {
namespace {

RunSpec spec_to_resume(const RunFolder& folder, const RunPatch& typed) {
  const RunInfo& recorded = *folder.resumed();
  if (recorded.protocol_json != "{}")
    throw InputError("this run is a study. Resume it with `tokwatt study run` or `tokwatt tune`.");
  RunSpec spec = resolve(resumed_patch(recorded.settings_asked_json, typed));
  if (folder.keeps_published_gate()) use_published_gate(spec);
  const std::vector<std::string> changes =
      changed_method(recording::segment_for(recorded, {}), spec, folder.keeps_published_gate());
  if (!changes.empty()) {
    throw InputError(formatted("--resume goes on with the run's own settings, but {}. Leave those flags out.",
                               joined(changes, "; ")));
  }
  // The handshake then refuses a server that has changed its model since.
  if (spec.work.workload.model.empty()) spec.work.workload.model = recorded.model;
  return spec;
}

}  // namespace

Recorded measure(const RunPatch& asked, const Destination& destination, const Observer& observer,
                 const load::LoadMaker& maker) {
  RunFolder folder(destination, asked.seed, observer);
  const RunSpec spec = folder.resumed() ? spec_to_resume(folder, asked) : resolve(asked);
  const Method& method = spec.method;
  check_site(spec.site);
  if (method.levels.empty() && !method.search)
    throw InputError("no load is chosen. Pass --rate 2,10,40, --rate auto or --concurrency 1,8,64.");
  folder.register_as(asked, spec);
  if (!method.search) folder.expect_levels(method.levels.size());

  const auto take_levels = [&](Sweep& sweep, LevelRunner& runner) {
    const std::string time = spec.site.demo ? "" : time_needed_text(method.levels, method.idle_s);
    const char* more = spec.work.workload.spec.turns.high() > 1 ? " and a conversation's length at each level" : "";
    observer.note(formatted("Recording to {}{}", folder.path().string(), time.empty() ? "" : ", for " + time + more));
    for (const LevelSpec& level : method.levels) sweep.take(runner, level);
    if (method.search && !sweep_to_highest_rate(sweep, runner, method.pattern, method.targets, *method.search)) {
      folder.note_deviation("no_rate_found", "--rate auto found no rate that the server sustains within the targets.");
    }
  };
  return folder.record([&] {
    if (method.search || !folder.finished(method.levels)) folder.measure(spec, maker, take_levels);
  });
}

}  // namespace tokwatt::run
