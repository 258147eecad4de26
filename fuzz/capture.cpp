#include "recording/capture.hpp"

#include <algorithm>
#include <sstream>

#include "fuzz.hpp"
#include "recording/dmon.hpp"
#include "recording/stored_recording.hpp"

// The input is requests.csv, tokens.csv and the telemetry of either kind, with a | between them.
void tokwatt::fuzz(std::string_view input) {
  using namespace recording;
  std::istringstream parts{std::string(input)};
  std::string requests;
  std::string tokens;
  std::string telemetry;
  for (std::string* part : {&requests, &tokens, &telemetry}) std::getline(parts, *part, '|');
  const auto table = [](const std::string& text, const char* key) {
    return Table(std::make_unique<std::istringstream>(text), "input", {key});
  };

  Store store = Store::create(Database::temporary("input"));
  Capture capture{.store = store, .outline = {.levels = find_levels(table(requests, "arrival_s"))}};
  const double total = import_requests(table(requests, "arrival_s"), capture);
  import_tokens(table(tokens, "bin_start_s"), total, capture);
  if (telemetry.starts_with("timestamp") || telemetry.starts_with('#')) {
    import_nvidia_smi(open_power_log(std::make_unique<std::istringstream>(telemetry), "input", {}), "1", capture);
  } else {
    import_telemetry(table(telemetry, "time_s"), capture);
  }
  const StoredRecording recording(std::move(store), std::move(capture.outline), {});
  for (const Level& level : recording.levels()) {
    const LevelData data = recording.read(level);
    require(data.end_s >= level.start_s && std::ranges::is_sorted(data.requests, {}, &Request::due_s));
  }
}
