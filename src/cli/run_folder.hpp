#pragma once

#include <filesystem>
#include <functional>

#include "cli/rig.hpp"

namespace tokwatt::cli {

/// A run from the command's side: a new folder or a resumed one, and the measuring that goes into it.
class RunFolder {
 public:
  using Steps = std::function<void(run::Sweep&, run::LevelRunner&)>;

  /// Writes nothing yet, so that a bad flag or a dead server leaves no folder behind.
  /// Throws InputError if the folder is taken, or if there is no run to resume.
  explicit RunFolder(const MeasureOptions& typed);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::uint64_t seed() const { return *info_.seed; }
  /// What an earlier process recorded; nothing for a new run.
  [[nodiscard]] const std::optional<RunInfo>& resumed() const { return resumed_; }
  [[nodiscard]] bool finished(const std::vector<run::LevelSpec>& plans) const;

  /// The flags and the study protocol that a new run is registered with.
  void register_as(const Flags& asked, std::string protocol_json = "{}");
  /// So that a run which is killed between two levels does not read as whole.
  void expect_levels(std::size_t count);
  /// Kept with the run, unless it holds the same already.
  void note_deviation(const std::string& code, const std::string& message);

  /// Opens the server and the sensors once, and takes `steps` through them.
  void measure(const MeasureOptions& options, const load::LoadMaker& maker, const Steps& steps);

  /// Runs `work`, then closes the recording. An interruption or a failure that leaves something to report gives its
  /// exit status in place of an exception.
  Exit record(const std::function<void()>& work);

 private:
  void create(const MeasureOptions& options, const Rig& rig);
  void check_same_rig(const Rig& rig) const;
  [[nodiscard]] double clock_start_s(const MeasureOptions& options) const;
  void save_deviations(double time_s);

  std::filesystem::path path_;
  RunInfo info_;
  std::optional<RunInfo> resumed_;
  bool resume_noted_ = false;
  std::vector<Event> recorded_events_;
  std::vector<Event> new_events_;
  std::optional<recording::RunWriter> writer_;
  std::optional<run::Sweep> sweep_;
};

}  // namespace tokwatt::cli
