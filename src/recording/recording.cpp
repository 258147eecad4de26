#include "recording/recording.hpp"

#include <strings.h>

#include <algorithm>
#include <future>

#include "base/files.hpp"
#include "base/format.hpp"
#include "recording/capture.hpp"
#include "recording/dmon.hpp"
#include "recording/gpu_choice.hpp"
#include "recording/integrity.hpp"
#include "recording/row_counts.hpp"
#include "recording/stored_recording.hpp"

namespace tokwatt::recording {
namespace {

namespace fs = std::filesystem;

/// Windows does not keep to one letter case in names.
std::optional<fs::path> find_file(const fs::path& folder, const char* name) {
  std::error_code error;
  if (fs::exists(folder / name, error)) return folder / name;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (strcasecmp(entry.path().filename().c_str(), name) == 0) return entry.path();
  }
  return std::nullopt;
}

void choose_again(Outline& outline, const std::vector<std::string>& gpus, std::vector<Warning>& warnings) {
  const std::vector<Device> recorded = outline.info.devices;
  if (!gpus.empty()) choose_gpus(outline.info.devices, gpus);
  if (!std::ranges::equal(recorded, outline.info.devices, {}, &Device::metered, &Device::metered)) {
    warnings.push_back({"gpus_chosen_again",
                        "--gpu meters other GPUs than the run did, so its warm-up and its "
                        "stopping rule watched different ones."});
  }
}

std::unique_ptr<StoredRecording> open_run(const fs::path& file, const ImportOptions& options) {
  if (options.nvidia_smi) {
    throw InputError("a log of nvidia-smi goes with a capture, not a run folder. Use `tokwatt export` first.");
  }
  check_length(file);
  Store store = Store::open_to_read(Database::for_reading(file));
  Outline outline = store.read_outline();
  std::vector<Warning> warnings;
  choose_again(outline, options.gpus, warnings);
  return std::make_unique<StoredRecording>(std::move(store), std::move(outline), std::move(warnings));
}

void import_log(const fs::path& folder, const NvidiaSmiLog& log, Capture& capture) {
  const std::optional<fs::path> path = log.path.empty() ? find_file(folder, "nvidia-smi.csv") : log.path;
  if (!path) {
    throw InputError(formatted("{} has no telemetry to read. Add telemetry.csv, or name a log with --nvidia-smi FILE.",
                               folder.string()));
  }
  import_nvidia_smi(open_power_log(*path, log.columns), log.clock_offset, capture);
}

void import_traffic(const fs::path& folder, Table requests, Capture& capture) {
  const double tokens = import_requests(std::move(requests), capture);
  if (const auto file = find_file(folder, "tokens.csv")) {
    import_tokens(Table(*file, {"bin_start_s", "tokens_received"}), tokens, capture);
  } else {
    capture.outline.tokens_recorded = false;
  }
  if (const auto file = find_file(folder, "server-metrics.csv")) import_metrics(Table(*file, {"time_s"}), capture);
}

Capture with_power(const fs::path& folder, const ImportOptions& options, Capture capture) {
  const std::optional<fs::path> telemetry = options.nvidia_smi ? std::nullopt : find_file(folder, "telemetry.csv");
  if (telemetry) {
    import_telemetry(Table(*telemetry, {"time_s", "power_w"}), capture);
  } else {
    import_log(folder, options.nvidia_smi.value_or(NvidiaSmiLog{}), capture);
  }
  if (telemetry && capture.outline_given) {
    if (const auto file = find_file(folder, "other-devices.csv")) import_telemetry(Table(*file, {"time_s"}), capture);
    choose_again(capture.outline, options.gpus, capture.warnings);
  } else {
    choose_gpus(capture.outline.info.devices, options.gpus);
  }
  return capture;
}

/// A table that is not as it was exported leaves no level valid, since any of them may have had rows in it.
void compare_with_export(const fs::path& folder, const RowCounts& written, Capture& capture) {
  for (const auto& [name, count] : written) {
    const std::optional<fs::path> file = find_file(folder, name.c_str());
    const auto read = file ? capture.rows_read.find(file->string()) : capture.rows_read.end();
    if (file && read == capture.rows_read.end()) continue;
    const std::optional<std::string> difference = difference_from(count, file, file ? read->second : 0);
    if (!difference) continue;
    const std::string message = formatted(
        "{} {}, so the export was cut short or changed. Copy or export it again, or delete {} to analyse the tables "
        "as they are.",
        printable(name), *difference, outline_file_name);
    for (const Level& level : capture.outline.levels) {
      capture.outline.events.push_back({level.start_s, level.index, "export_not_whole", message, true});
    }
  }
}

std::unique_ptr<StoredRecording> open_capture(const fs::path& folder, const fs::path& requests,
                                              const ImportOptions& options) {
  const auto open_requests = [&] { return Table(requests, {"arrival_s", "done_s"}); };
  Store store = Store::create(Database::temporary(folder));
  Capture capture{.store = store};
  RowCounts written;
  if (const auto file = find_file(folder, outline_file_name)) {
    const std::string document = read_file(*file);
    capture.outline = from_document<Outline>(document, *file);
    written = row_counts_in(document, *file);
    capture.outline_given = true;
  } else {
    // The requests are then read twice, because their rows may be in any order and are too many to hold.
    capture.outline.levels = find_levels(open_requests());
  }
  store.database().transaction([&] {
    // The power and the traffic take about as long to read, and neither needs the other.
    std::future<Capture> reading = std::async(std::launch::async, with_power, folder, options, capture);
    import_traffic(folder, open_requests(), capture);
    Capture power = reading.get();
    capture.outline.info.devices = std::move(power.outline.info.devices);
    capture.outline.processes = std::move(power.outline.processes);
    capture.outline.levels = std::move(power.outline.levels);
    capture.warnings.insert(capture.warnings.end(), power.warnings.begin(), power.warnings.end());
    capture.rows_read.merge(power.rows_read);
  });
  if (options.nvidia_smi) {
    for (const char* replaced : {"telemetry.csv", "other-devices.csv"}) written.erase(replaced);
  }
  compare_with_export(folder, written, capture);
  return std::make_unique<StoredRecording>(std::move(store), std::move(capture.outline), std::move(capture.warnings));
}

}  // namespace

std::unique_ptr<StoredRecording> open_stored_recording(const fs::path& source, const ImportOptions& options) {
  std::error_code error;
  const fs::file_status status = fs::status(source, error);
  if (error) throw InputError(formatted("cannot read {}: {}.", source.string(), error.message()));
  if (!fs::is_directory(status)) {
    if (source.extension() == ".sqlite") return open_run(source, options);
    if (options.nvidia_smi) return open_capture(source.has_parent_path() ? source.parent_path() : ".", source, options);
    throw InputError(
        formatted("{} is a file. Name the folder of a run or a capture; or name a request log, with "
                  "--nvidia-smi FILE and --clock-offset.",
                  source.string()));
  }
  if (const auto file = find_file(source, run_file_name)) return open_run(*file, options);
  if (const auto file = find_file(source, "requests.csv")) return open_capture(source, *file, options);
  throw InputError(formatted("{} is neither a run (it has no {}) nor a capture (it has no requests.csv).",
                             source.string(), run_file_name));
}

std::unique_ptr<Recording> open_recording(const fs::path& source, const ImportOptions& options) {
  return open_stored_recording(source, options);
}

}  // namespace tokwatt::recording
