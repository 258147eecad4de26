#pragma once

#include <filesystem>
#include <functional>

#include "run/observer.hpp"
#include "run/rig.hpp"

namespace tokwatt::run {

struct Destination {
  std::optional<std::string> folder;  ///< a new dated one if absent
  bool resume = false;
};

/// Unless it finished, the run holds what was measured until then.
enum class Stop { finished, interrupted, failed };

struct Recorded {
  std::filesystem::path folder;
  Stop stop = Stop::finished;
};

/// A new run folder or a resumed one, and the measuring that goes into it.
class RunFolder {
 public:
  using Steps = std::function<void(Sweep&, LevelRunner&)>;

  /// Writes nothing yet, so that a bad flag or a dead server leaves no folder behind.
  /// Throws InputError if the folder is taken, or if there is no run to resume.
  RunFolder(const Destination& destination, std::optional<std::uint64_t> seed, Observer observer);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::uint64_t seed() const { return *info_.seed; }
  /// What an earlier process recorded; nothing for a new run.
  [[nodiscard]] const std::optional<RunInfo>& resumed() const { return resumed_; }
  /// Whether a resumed run must go on with the published gate, so that its levels stay alike.
  [[nodiscard]] bool keeps_published_gate() const { return published_gate_; }
  [[nodiscard]] bool finished(const std::vector<LevelSpec>& plans) const;

  /// What a new run is registered with. A resumed one takes only the note and the prices, which move no measurement.
  void register_as(const RunPatch& asked, const RunSpec& spec, std::string protocol_json = "{}");
  /// So that a run which is killed between two levels does not read as whole.
  void expect_levels(std::size_t count);
  /// Kept with the run, unless it holds the same already.
  void note_deviation(const std::string& code, const std::string& message);
  /// Writes those now, and not with the next segment. There must have been one.
  void save_notes();

  /// One segment: opens the server and the sensors, and takes `steps` through them.
  void measure(const RunSpec& spec, const load::LoadMaker& maker, const Steps& steps);

  /// Runs `work`, then closes the recording. An interruption or a failure that leaves something to report is no
  /// exception.
  Recorded record(const std::function<void()>& work);

 private:
  void add_segment(const Segment& segment, bool simulated);
  void check_same_rig(const Rig& rig) const;
  void note_changes(const Segment& now, const RunSpec& spec);
  [[nodiscard]] double clock_start_s(const RunSpec& spec) const;
  void save_deviations(double time_s);

  std::filesystem::path path_;
  Observer observer_;
  RunInfo info_;
  std::optional<RunInfo> resumed_;
  bool published_gate_ = false;
  bool resume_noted_ = false;
  std::vector<Event> recorded_events_;
  std::vector<Event> new_events_;
  std::optional<recording::RunWriter> writer_;
  std::optional<Sweep> sweep_;
};

}  // namespace tokwatt::run
