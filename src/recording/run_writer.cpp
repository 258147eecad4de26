#include "recording/run_writer.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/format.hpp"
#include "recording/folder.hpp"
#include "recording/integrity.hpp"
#include "recording/run_draft.hpp"
#include "recording/store.hpp"

namespace tokwatt::recording {
namespace {

namespace fs = std::filesystem;

/// The write-ahead log lets `analyze` read a live run, and FULL syncs it at every commit.
constexpr const char* durable_log = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL";

Store open_store(const fs::path& folder) {
  Store store = Store::open_to_write(Database::for_writing(folder / run_file_name));
  store.database().execute(durable_log);
  return store;
}

/// Hours of measuring must not be added to a run that will then be refused.
template <typename... Records>
void check_blocks_of(const Store& store) {
  (store.read<Records>({}, [](const std::vector<Records>&) {}), ...);
}

}  // namespace

struct RunWriter::State {
  State(ClaimedFolder claimed, Store opened) : folder(std::move(claimed)), store(std::move(opened)) {}
  // With a reader at work or a full disk the log stays, and the next reader finds it.
  ~State() {
    store.database().try_execute("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint; PRAGMA journal_mode = DELETE");
  }

  ClaimedFolder folder;
  Store store;
};

RunWriter RunWriter::create(const fs::path& folder, const RunInfo& info) {
  discard_draft(folder);
  ClaimedFolder claimed = ClaimedFolder::create(folder, "Choose another --out, or add --resume to go on with its run.");
  create_run_file(folder, info);
  return RunWriter(std::make_unique<State>(std::move(claimed), open_store(folder)));
}

RunWriter RunWriter::reopen(const fs::path& folder) {
  if (is_free_for_a_run(folder)) {
    throw InputError(formatted("{} holds no run to resume. To start one, leave out --resume.", folder.string()));
  }
  if (std::error_code error; !fs::is_regular_file(folder / run_file_name, error)) {
    throw InputError(formatted("{} holds no run to resume: it has no {}.", folder.string(), run_file_name));
  }
  ClaimedFolder claimed(folder);
  check_length(folder / run_file_name);
  RunWriter writer(std::make_unique<State>(std::move(claimed), open_store(folder)));
  Store& store = writer.state_->store;
  const std::vector<Level> levels = store.read_outline().levels;
  check_blocks_of<DeviceSample, Request, TokenBin, ServerMetric>(store);
  if (const std::optional<double> last_s = writer.last_time_s()) {
    const Resume resume{.after_s = *last_s, .first_level = levels.empty() ? 0 : levels.back().index + 1};
    store.database().transaction([&] { store.add(resume); });
  }
  return writer;
}

RunWriter::RunWriter(std::unique_ptr<State> state) : state_(std::move(state)) {}
RunWriter::RunWriter(RunWriter&&) noexcept = default;
RunWriter& RunWriter::operator=(RunWriter&&) noexcept = default;
RunWriter::~RunWriter() = default;

void RunWriter::put(const RunInfo& info) {
  state_->store.database().transaction([&] { state_->store.put(info); });
}

void RunWriter::put(const Level& level) {
  state_->store.database().transaction([&] { state_->store.put(level); });
}

void RunWriter::append(const Batch& batch) {
  state_->store.database().transaction([&] { state_->store.append(batch); });
}

std::optional<double> RunWriter::last_time_s() const {
  std::optional<double> last_s = state_->store.last_block_time_s();
  const auto reach = [&](std::optional<double> time_s) { last_s = std::max(last_s, time_s); };
  const Outline outline = state_->store.read_outline();
  for (const Level& level : outline.levels)
    reach(std::max({std::optional(level.start_s), level.stop_s, level.drained_s}));
  for (const Event& event : outline.events) reach(event.time_s);
  for (const ProcessEvent& process : outline.processes) reach(process.time_s);
  return last_s;
}

}  // namespace tokwatt::recording
