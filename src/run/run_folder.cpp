#include "run/run_folder.hpp"

#include <algorithm>
#include <array>
#include <ctime>
#include <random>

#include "base/format.hpp"
#include "base/shell.hpp"
#include "recording/recording.hpp"
#include "recording/run_draft.hpp"
#include "run/resume.hpp"
#include "run/settings.hpp"

namespace tokwatt::run {
namespace {

namespace fs = std::filesystem;

fs::path new_dated_folder() {
  const std::time_t now = std::time(nullptr);
  std::array<char, 32> name{};
  std::strftime(name.data(), name.size(), "runs/%Y-%m-%d-%H%M%S", std::localtime(&now));
  fs::path path = name.data();
  for (int copy = 2; fs::exists(path); ++copy) path = formatted("{}-{}", name.data(), copy);
  return path;
}

std::string device_list(const std::vector<Device>& devices) {
  std::vector<std::string> names;
  names.reserve(devices.size());
  for (const Device& device : devices) names.push_back(device.uuid + (device.metered ? "" : " (neighbour)"));
  return names.empty() ? "no sensor" : joined(names, ", ");
}

}  // namespace

RunFolder::RunFolder(const Destination& destination, std::optional<std::uint64_t> seed, Observer observer)
    : path_(destination.folder ? fs::path(*destination.folder) : new_dated_folder()), observer_(std::move(observer)) {
  if (path_.empty()) throw InputError("--out needs the name of a folder.");
  if (!destination.resume) {
    if (!recording::is_free_for_a_run(path_)) {
      throw InputError(formatted("{} exists already, and is never overwritten. Choose another --out, or pass --resume.",
                                 path_.string()));
    }
    info_.seed = seed.value_or(std::random_device()());
    sweep_.emplace(path_, std::vector<Level>());
    return;
  }
  if (!destination.folder) throw InputError("--resume needs --out, naming the run to go on with.");
  writer_ = recording::RunWriter::reopen(path_);
  const auto recording = recording::open_recording(path_);
  resumed_ = info_ = recording->info();
  recorded_events_ = recording->events();
  published_gate_ = gate_means_published(info_, recording->levels());
  sweep_.emplace(path_, recording->levels());
  if (seed && seed != info_.seed) {
    throw InputError(formatted("--seed differs from this run's, which is {}. Leave it out to resume.", *info_.seed));
  }
}

bool RunFolder::finished(const std::vector<LevelSpec>& plans) const {
  return std::ranges::all_of(plans, [&](const LevelSpec& plan) { return sweep_->finished(plan.load.step); });
}

void RunFolder::register_as(const RunPatch& asked, const RunSpec& spec, std::string protocol_json) {
  if (!resumed_) {
    info_.settings_asked_json = stored_patch(asked);
    info_.protocol_json = std::move(protocol_json);
    info_.targets = spec.method.targets;
  }
  if (!spec.note.empty()) info_.note = spec.note;
  if (spec.price_per_kwh) info_.price_per_kwh = spec.price_per_kwh;
  if (spec.co2_g_per_kwh) info_.co2_g_per_kwh = spec.co2_g_per_kwh;
  if (writer_) writer_->put(info_);
}

void RunFolder::expect_levels(std::size_t count) {
  if (info_.planned_levels == static_cast<int>(count)) return;
  info_.planned_levels = static_cast<int>(count);
  if (writer_) writer_->put(info_);
}

void RunFolder::note_deviation(const std::string& code, const std::string& message) {
  const auto same = [&](const Event& event) { return event.code == code && event.message == message; };
  if (std::ranges::any_of(recorded_events_, same) || std::ranges::any_of(new_events_, same)) return;
  new_events_.push_back({.code = code, .message = message});
}

void RunFolder::save_notes() { save_deviations(writer_->last_time_s().value_or(0)); }

void RunFolder::measure(const RunSpec& spec, const load::LoadMaker& maker, const Steps& steps) {
  const int index = sweep_->next_segment();
  const std::unique_ptr<Rig> rig = open_rig(spec, seed(), index, maker);
  for (const Warning& warning : rig->warnings) {
    observer_.note("note: " + warning.message);
    note_deviation(warning.code, warning.message);
  }
  const std::shared_ptr<void> held = observer_.hold_interrupts();
  const Segment segment = describe_segment(spec, *rig);
  // An earlier start that began no level gives up its place.
  info_.segments.resize(index);
  if (writer_) check_same_rig(*rig);
  if (resumed_ && !std::exchange(resume_noted_, true)) {
    new_events_.push_back({.code = "resumed", .message = "The run was resumed, from a new idle baseline."});
  }
  note_changes(segment, spec);
  add_segment(segment, rig->simulated);
  sweep_->begin_segment();

  const Instruments instruments = rig->start(clock_start_s(spec));
  Observer observer = observer_;
  observer.show = [&](Progress progress) {
    progress.simulated = rig->simulated;
    progress.virtual_time = spec.site.demo;
    observer_.show(progress);
  };
  LevelRunner runner(instruments, *writer_, observer, index, spec.method.idle_s);
  if (!info_.zero_unix_s) {
    info_.zero_unix_s = unix_now_s() - instruments.clock.now_s();
    writer_->put(info_);
  }
  save_deviations(instruments.clock.now_s());
  steps(*sweep_, runner);
}

Recorded RunFolder::record(const std::function<void()>& work) {
  Stop stop = Stop::finished;
  try {
    work();
    save_notes();
  } catch (const Interrupted&) {
    if (!writer_) throw RunError("interrupted before anything was measured.");
    stop = Stop::interrupted;
  } catch (const RunError& error) {
    if (!writer_ || !sweep_->began_a_level()) throw;
    observer_.alert(formatted("error: {}", error.what()));
    stop = Stop::failed;
  }
  writer_.reset();
  if (stop != Stop::finished) {
    observer_.alert("What was measured is kept. To go on, add: " + command_line({"--resume", "--out", path_.string()}));
  }
  return {path_, stop};
}

void RunFolder::add_segment(const Segment& segment, bool simulated) {
  if (info_.segments.empty()) {
    info_.simulated = simulated;
    info_.tokwatt_version = segment.tokwatt_version;
    info_.host = segment.host;
    info_.url = segment.url;
    info_.model = segment.model;
    info_.server_version = segment.server_version;
    info_.devices = segment.devices;
    info_.settings_in_force_json = segment.settings_in_force_json;
    info_.deployment_json = segment.deployment_json;
  }
  info_.segments.push_back(segment);
  if (writer_) return writer_->put(info_);
  writer_ = recording::RunWriter::create(path_, info_);
}

/// A study may change as it goes, and discloses that. A plain run holds one workload.
void RunFolder::note_changes(const Segment& now, const RunSpec& spec) {
  const auto before =
      std::ranges::find(info_.segments.rbegin(), info_.segments.rend(), now.server_name, &Segment::server_name);
  if (before == info_.segments.rend()) return;
  const std::string subject = now.server_name.empty() ? "The setup" : "The server " + printable(now.server_name);
  const auto disclose = [&](const char* code, const std::string& message) {
    observer_.alert("warning: " + message);
    note_deviation(code, message);
  };
  // Format 1 did not describe a study's later servers.
  if (before->settings_in_force_json == "{}") {
    return disclose(
        "setup_unknown",
        subject + " has no recorded settings for its earlier levels, so a change since then cannot be seen.");
  }
  std::vector<std::string> changes = changed_circumstances(*before, now);
  const bool study = info_.protocol_json != "{}";
  if (const std::string requests = changed_requests(*before, now); !requests.empty()) {
    if (!study) throw InputError(formatted("{}. Put the file back as it was, or start a new run.", requests));
    changes.push_back(requests);
  }
  if (study) std::ranges::copy(changed_method(*before, spec, published_gate_), std::back_inserter(changes));
  if (changes.empty()) return;
  disclose("setup_changed",
           formatted("{} is not as it was when earlier levels were measured: {}.", subject, joined(changes, "; ")));
}

void RunFolder::check_same_rig(const Rig& rig) const {
  if (rig.simulated != info_.simulated) throw InputError("a simulated server and a real one cannot share a run.");
  if (device_list(rig.devices) != device_list(info_.devices)) {
    throw InputError(formatted("this run was measured on {}, but the sensors now give {}. Start a new run.",
                               device_list(info_.devices), device_list(rig.devices)));
  }
}

double RunFolder::clock_start_s(const RunSpec& spec) const {
  const std::optional<double> last_s = writer_->last_time_s();
  if (!last_s || !info_.zero_unix_s) return -(spec.method.idle_s + lead_in_s);
  return std::max(*last_s + 1, spec.site.demo ? *last_s : unix_now_s() - *info_.zero_unix_s);
}

void RunFolder::save_deviations(double time_s) {
  for (Event& event : new_events_) event.time_s = time_s;
  writer_->append({.events = new_events_});
  recorded_events_.insert(recorded_events_.end(), new_events_.begin(), new_events_.end());
  new_events_.clear();
}

}  // namespace tokwatt::run
