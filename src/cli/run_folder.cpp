#include "cli/run_folder.hpp"

#include <algorithm>
#include <array>
#include <ctime>
#include <random>

#include "base/format.hpp"
#include "cli/interrupts.hpp"
#include "cli/output.hpp"
#include "cli/progress_display.hpp"
#include "cli/run_description.hpp"
#include "recording/recording.hpp"

namespace tokwatt::cli {
namespace {

namespace fs = std::filesystem;

double unix_now_s() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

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

RunFolder::RunFolder(const MeasureOptions& typed) : path_(typed.out ? fs::path(*typed.out) : new_dated_folder()) {
  if (path_.empty()) throw InputError("--out needs the name of a folder.");
  if (!typed.resume) {
    if (fs::exists(path_) && !(fs::is_directory(path_) && fs::is_empty(path_))) {
      throw InputError(formatted("{} exists already, and is never overwritten. Choose another --out, or pass --resume.",
                                 path_.string()));
    }
    info_.seed = typed.seed.value_or(std::random_device()());
    sweep_.emplace(path_, std::vector<Level>());
    return;
  }
  if (!typed.out) throw InputError("--resume needs --out, naming the run to go on with.");
  writer_ = recording::RunWriter::reopen(path_);
  const auto recording = recording::open_recording(path_);
  resumed_ = info_ = recording->info();
  recorded_events_ = recording->events();
  sweep_.emplace(path_, recording->levels());
  if (typed.seed && typed.seed != info_.seed) {
    throw InputError(formatted("--seed differs from this run's, which is {}. Leave it out to resume.", seed()));
  }
}

bool RunFolder::finished(const std::vector<run::LevelSpec>& plans) const {
  return std::ranges::all_of(plans, [&](const run::LevelSpec& plan) { return sweep_->finished(plan.load.step); });
}

void RunFolder::register_as(const Flags& asked, std::string protocol_json) {
  if (resumed_) return;
  info_.settings_asked_json = settings_asked(asked);
  info_.protocol_json = std::move(protocol_json);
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

void RunFolder::measure(const MeasureOptions& options, const load::LoadMaker& maker, const Steps& steps) {
  const int segment = sweep_->new_segment();
  const std::unique_ptr<Rig> rig = open_rig(options, seed(), segment, maker);
  for (const Warning& warning : rig->warnings) {
    if (!options.quiet) print_note("note: " + warning.message);
    note_deviation(warning.code, warning.message);
  }
  const Interrupts interrupts;
  if (writer_) {
    check_same_rig(*rig);
  } else {
    create(options, *rig);
  }
  if (resumed_ && !std::exchange(resume_noted_, true)) {
    new_events_.push_back({.code = "resumed", .message = "The run was resumed, from a new idle baseline."});
  }

  const run::Instruments instruments = rig->start(clock_start_s(options));
  ProgressDisplay display({.quiet = options.quiet, .simulated = rig->simulated, .virtual_time = options.demo});
  run::LevelRunner protocol(instruments, *writer_,
                            {.show = [&](const run::Progress& progress) { display.show(progress); },
                             .alert = [&](const std::string& message) { display.alert(message); },
                             .interrupts = Interrupts::count},
                            segment, options.idle_s);
  if (!info_.zero_unix_s) {
    info_.zero_unix_s = unix_now_s() - instruments.clock.now_s();
    writer_->put(info_);
  }
  save_deviations(instruments.clock.now_s());
  steps(*sweep_, protocol);
}

Exit RunFolder::record(const std::function<void()>& work) {
  Exit status = Exit::done;
  try {
    work();
    save_deviations(writer_->last_time_s().value_or(0));
  } catch (const run::Interrupted&) {
    if (!writer_) throw RunError("interrupted before anything was measured.");
    status = Exit::not_valid;
  } catch (const RunError& error) {
    if (!writer_ || !sweep_->began_a_level()) throw;
    print_note(formatted("error: {}", error.what()));
    status = Exit::could_not_run;
  }
  writer_.reset();
  if (status != Exit::done) {
    print_note(formatted("What was measured is kept. To go on, add: --resume --out {}", path_.string()));
  }
  return status;
}

void RunFolder::create(const MeasureOptions& options, const Rig& rig) {
  describe_run(info_, options, rig);
  writer_ = recording::RunWriter::create(path_, info_);
}

void RunFolder::check_same_rig(const Rig& rig) const {
  if (rig.simulated != info_.simulated) throw InputError("a simulated server and a real one cannot share a run.");
  if (device_list(rig.devices) != device_list(info_.devices)) {
    throw InputError(formatted("this run was measured on {}, but the sensors now give {}. Start a new run.",
                               device_list(info_.devices), device_list(rig.devices)));
  }
}

double RunFolder::clock_start_s(const MeasureOptions& options) const {
  const std::optional<double> last_s = writer_->last_time_s();
  if (!last_s || !info_.zero_unix_s) return -(options.idle_s + run::lead_in_s);
  return std::max(*last_s + 1, options.demo ? *last_s : unix_now_s() - *info_.zero_unix_s);
}

void RunFolder::save_deviations(double time_s) {
  for (Event& event : new_events_) event.time_s = time_s;
  writer_->append({.events = new_events_});
  recorded_events_.insert(recorded_events_.end(), new_events_.begin(), new_events_.end());
  new_events_.clear();
}

}  // namespace tokwatt::cli
