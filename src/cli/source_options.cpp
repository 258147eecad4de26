#include "cli/source_options.hpp"

#include "base/format.hpp"

namespace tokwatt::cli {

void SourceOptions::add_to(Command& command) {
  command.group("Reading a source")
      .repeated("--gpu", gpus, "Meter these recorded GPUs: UUIDs or indices, comma-separated, or all")
      .option("--nvidia-smi", nvidia_smi,
              "Take the telemetry from this log: a CSV of nvidia-smi --query-gpu with timestamp and a power field, or "
              "one of nvidia-smi dmon -s pcv -o DT, whose whole seconds suit only windows of a minute or more")
      .option("--clock-offset", clock_offset,
              "Where time 0 of the requests falls in that log: its timestamp (a time alone for dmon -o T), or seconds "
              "after its first row; with requests in Unix time, the seconds that the log is ahead of UTC")
      .option("--nvidia-smi-columns", nvidia_smi_columns, "The --query-gpu list of a log saved with noheader");
}

recording::ImportOptions SourceOptions::import_options() const {
  recording::ImportOptions options{.gpus = comma_separated(gpus)};
  if (nvidia_smi || clock_offset || nvidia_smi_columns) {
    options.nvidia_smi = {.path = nvidia_smi.value_or(""), .clock_offset = clock_offset.value_or("")};
    if (nvidia_smi_columns) options.nvidia_smi->columns = comma_separated(*nvidia_smi_columns);
  }
  return options;
}

std::unique_ptr<recording::Recording> SourceOptions::open(const std::string& source) const {
  return recording::open_recording(source, import_options());
}

}  // namespace tokwatt::cli
