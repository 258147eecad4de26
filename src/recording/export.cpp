#include "recording/export.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/format.hpp"
#include "recording/annotations.hpp"
#include "recording/capture.hpp"
#include "recording/csv_writer.hpp"
#include "recording/folder.hpp"
#include "recording/request_columns.hpp"
#include "recording/row_counts.hpp"
#include "recording/stored_recording.hpp"

namespace tokwatt::recording {
namespace {

namespace fs = std::filesystem;

/// telemetry.csv holds only what counts as the server's energy, so that a script may simply add it up.
bool is_telemetry(const Device& device) { return device.metered && device.kind == DeviceKind::gpu; }

void write_samples(const StoredRecording& source, bool telemetry, const Annotations& annotations, CsvWriter& csv) {
  const RunInfo& info = source.info();
  const bool named = info.devices.size() > 1;
  csv.cells("time_s", "power_w", "instant_power_w", "energy_mj", "temperature_c", "sm_clock_mhz",
            "clock_event_reasons");
  if (named) csv.cells("uuid");
  if (info.simulated) csv.cells("simulated");
  for (const std::string& column : annotations.sample_columns) csv.cells(column);
  csv.end_row();
  source.each_sample({}, [&](const DeviceSample& record) {
    const Device& device = info.devices[record.device];
    if (is_telemetry(device) != telemetry) return;
    const Sample& sample = record.sample;
    const auto energy_mj = sample.energy_j ? std::optional(std::round(*sample.energy_j * 1e9) / 1e6) : std::nullopt;
    csv.cells(sample.time_s, sample.power_w, sample.instant_power_w, energy_mj, sample.temperature_c,
              sample.sm_clock_mhz, sample.clock_event_reasons);
    if (named) csv.cells(device.uuid);
    if (info.simulated) csv.cells(1);
    annotations.of_sample(sample, csv);
    csv.end_row();
  });
}

std::string gaps_text(const Request& request) {
  std::string text;
  for (const GapCount& gap : request.gaps.counts())
    text += formatted("{}{}x{}", text.empty() ? "" : " ", gap.bucket, gap.count);
  return text;
}

void write_requests(const StoredRecording& source, const Annotations& annotations, CsvWriter& csv) {
  csv.cells("arrival_s", "first_token_s", "done_s", "output_tokens", "offered_rate", "concurrency", "level", "outcome");
  for (const auto& column : further_time_columns) csv.cells(column.name);
  for (const auto& column : further_count_columns) csv.cells(column.name);
  csv.cells("retried", "error", "chunk_gaps", "simulated", "outgrown");
  for (const std::string& column : annotations.request_columns) csv.cells(column);
  csv.end_row();
  for (const Level& level : source.levels()) {
    for (const Request& request : source.read_requests(level)) {
      csv.cells(request.due_s, request.first_token_s, request.done_s, request.output_tokens, level.traffic.rate,
                level.traffic.concurrency, level.index, outcome_names.at(static_cast<std::size_t>(request.outcome)));
      for (const auto& column : further_time_columns) csv.cells(request.*column.field);
      for (const auto& column : further_count_columns) csv.cells(request.*column.field);
      csv.cells(int{request.retried}, request.error, gaps_text(request), int{source.info().simulated});
      csv.cells(int{request.outgrown});
      annotations.of_request(level, request, csv);
      csv.end_row();
    }
  }
}

void write_tokens(const StoredRecording& source, CsvWriter& csv) {
  csv.cells("bin_start_s", "tokens_received", "level").end_row();
  for (const Level& level : source.levels()) {
    for (const TokenBin& bin : source.read_tokens(level)) {
      // Dividing gives 0.3, where multiplying gives 0.30000000000000004.
      csv.cells(static_cast<double>(bin.bin) / (1 / token_bin_s), bin.tokens, bin.level).end_row();
    }
  }
}

void write_metrics(const StoredRecording& source, CsvWriter& csv) {
  csv.cells("time_s", "name", "value").end_row();
  source.each_metric(
      {}, [&](const ServerMetric& metric) { csv.cells(metric.time_s, metric.name, metric.value).end_row(); });
}

std::vector<ExportedFile> write_files(const StoredRecording& source, const Annotations& annotations,
                                      const fs::path& folder) {
  std::vector<ExportedFile> files{{outline_file_name}};
  RowCounts counts;
  const auto write_table = [&](const std::string& name, bool even_if_empty, const auto& write) {
    const fs::path draft = folder / (name + ".part");
    CsvWriter csv(draft);
    write(source, csv);
    const std::int64_t rows = csv.close();
    if (rows == 0 && !even_if_empty) return static_cast<void>(fs::remove(draft));
    counts[name] = row_count_of(draft, rows);
    files.push_back({name, rows});
  };
  write_table("telemetry.csv", true,
              [&](const auto& from, CsvWriter& csv) { write_samples(from, true, annotations, csv); });
  if (!std::ranges::all_of(source.info().devices, is_telemetry)) {
    write_table("other-devices.csv", false,
                [&](const auto& from, CsvWriter& csv) { write_samples(from, false, annotations, csv); });
  }
  write_table("tokens.csv", source.outline().tokens_recorded, write_tokens);
  write_table("server-metrics.csv", false, write_metrics);
  write_table("requests.csv", true, [&](const auto& from, CsvWriter& csv) { write_requests(from, annotations, csv); });
  for (const auto& [name, text] : annotations.files) write_file(folder / name, text);
  write_file(folder / outline_file_name, capture_document(source.outline(), counts));
  // requests.csv gets its name last, because a folder without it is no capture: a killed export cannot pass for one.
  for (const ExportedFile& file : files) {
    if (file.rows) fs::rename(folder / (file.name + ".part"), folder / file.name);
  }
  for (const auto& [name, text] : annotations.files) files.push_back({name});
  return files;
}

std::vector<Warning> export_warnings(const StoredRecording& source) {
  std::vector<Warning> warnings = source.warnings();
  const auto is_quick = [](const Level& level) {
    return level.warmup && level.warmup->outcome == WarmupOutcome::projected;
  };
  if (std::ranges::any_of(source.levels(), is_quick)) {
    warnings.push_back({"projected",
                        "This run was measured with --quick, so its readings are not at thermal equilibrium. Keep "
                        "capture.json with the CSV files: it marks their J/token as projected."});
  }
  return warnings;
}

}  // namespace

Exported export_capture(const fs::path& source, const ImportOptions& options, const fs::path& folder) {
  return export_annotated(*open_stored_recording(source, options), {}, folder);
}

Exported export_annotated(const StoredRecording& source, const Annotations& annotations, const fs::path& folder) {
  const ClaimedFolder claimed = ClaimedFolder::create(folder, "Choose another --out.");
  try {
    return {write_files(source, annotations, folder), source.info().simulated, export_warnings(source)};
  } catch (...) {
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) fs::remove(entry, ignored);
    throw;
  }
}

}  // namespace tokwatt::recording
