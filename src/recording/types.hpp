#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "recording/compact.hpp"
#include "recording/gaps.hpp"

// What a run records. Every time is in seconds on the run's clock (base/clock.hpp).
namespace tokwatt {

struct Span {
  double from_s = 0;
  double to_s = 0;
  [[nodiscard]] double seconds() const { return to_s - from_s; }
  [[nodiscard]] bool holds(double time_s) const { return time_s >= from_s && time_s < to_s; }
};

enum class DeviceKind { gpu, cpu };

struct Device {
  std::string uuid;
  std::string name;
  DeviceKind kind = DeviceKind::gpu;
  std::string sensor;  ///< nvml, amd, rapl, dcgm, prometheus, nvidia-smi, capture or simulated
  std::string host;
  bool metered = true;  ///< false for a neighbour: logged, never summed
  std::optional<int> index;
  std::optional<std::string> driver;
  std::optional<double> power_limit_w;
  std::optional<double> clock_offset_s;  ///< its host's clock minus the run's; already taken out of the samples
};

inline bool is_metered_gpu(const Device& device) { return device.metered && device.kind == DeviceKind::gpu; }

inline constexpr std::uint32_t power_cap_bit = 0x4;
inline constexpr std::uint32_t thermal_throttle_bits = 0x60;
inline constexpr std::uint32_t hardware_slowdown_bits = 0x88;

struct Sample {
  double time_s = 0;
  Compact<double> energy_j;  ///< a running counter; a decrease is a reset
  Compact<float> power_w;
  Compact<float> instant_power_w;
  Compact<float> temperature_c;
  Compact<float> sm_clock_mhz;
  Compact<std::uint32_t> clock_event_reasons;  ///< NVML's bits, whatever the sensor
};

struct DeviceSample {
  int device = 0;  ///< position in RunInfo::devices
  Sample sample;
};

struct ProcessEvent {
  enum class Change { present, joined, left };
  double time_s = 0;
  int device = 0;
  std::uint32_t pid = 0;
  Change change = Change::present;
};

enum class Outcome { ok, failed, empty, unfinished };

struct Request {
  std::int64_t id = 0;  ///< unique within its level; a later record replaces an earlier one
  int level = 0;
  double due_s = 0;
  Compact<double> sent_s;  ///< when the client began on it; later than due_s by the client's own lateness
  Compact<double> first_token_s;
  Compact<double> first_answer_s;  ///< the first token that is not reasoning
  Compact<double> last_token_s;
  Compact<double> done_s;  ///< absent while it is open
  Outcome outcome = Outcome::unfinished;
  Compact<int> asked_input_tokens;
  Compact<int> asked_output_tokens;
  Compact<int> input_tokens;  ///< these three are the server's usage
  Compact<int> output_tokens;
  Compact<int> cached_tokens;
  Compact<int> chunks;  ///< events that carried output
  Compact<int> http_status;
  bool retried = false;  ///< a reused connection had been closed, and the request was sent once more
  std::string error;
  Gaps gaps;
  /// Of `output_tokens`, reasoning that was not streamed token by token. It came before `first_answer_s`.
  Compact<int> hidden_tokens = {};
  // These three are absent for a request that stands alone.
  Compact<int> conversation = {};  ///< unique within its level
  Compact<int> turn = {};          ///< from 1
  Compact<int> turns = {};         ///< that its conversation was to have
  bool outgrown = false;           ///< the next turn would not fit the context, so the conversation ended here
};

/// Whether it came by the level's rate or a free client, rather than after an answer of its own conversation.
inline bool is_first_turn(const Request& request) { return request.turn.value_or(1) == 1; }

/// The server's own count; the chunks stand in where it gave none.
inline int output_tokens(const Request& request) { return request.output_tokens.value_or(request.chunks.value_or(0)); }

inline constexpr double token_bin_s = 0.1;

/// Output tokens received from `bin * token_bin_s` on. Rows of one bin add up, so usage can correct an earlier count.
struct TokenBin {
  int level = 0;
  std::int64_t bin = 0;
  double tokens = 0;
};

/// One reading of the server's own /metrics, under a name common to all engines.
struct ServerMetric {
  double time_s = 0;
  std::string name;
  double value = 0;
};

/// Something that a reader of the result should know: a resume, a lost sensor or rank, a deviation from a protocol.
struct Event {
  double time_s = 0;
  std::optional<int> level;
  std::string code;
  std::string message;
  bool invalidates = false;  ///< its level cannot be valid
};

/// Everything new since the last batch.
struct Batch {
  std::vector<DeviceSample> samples;
  std::vector<ProcessEvent> processes;
  std::vector<Request> requests;
  std::vector<TokenBin> tokens;
  std::vector<ServerMetric> metrics;
  std::vector<Event> events;
};

/// The true means of a level's conversations. Its rate and its concurrency then count conversations.
struct ConversationTraffic {
  double mean_turns = 1;
  double mean_think_s = 0;
  // Nearly every turn comes after no more than this many turns, and this much thinking.
  int build_up_turns = 0;
  double build_up_think_s = 0;
};

/// The load that a level offers: a rate (open loop), a concurrency (closed loop), or neither (a timed trace).
struct Traffic {
  std::optional<double> rate;
  std::optional<int> concurrency;
  std::optional<double> burstiness;         ///< the gamma shape of the gaps: 1 is Poisson, absent is constant
  std::optional<double> mean_input_tokens;  ///< the true means of what is asked, where they are known
  std::optional<double> mean_output_tokens;
  std::optional<ConversationTraffic> conversations = {};

  [[nodiscard]] double mean_turns() const { return conversations ? conversations->mean_turns : 1; }
  /// Each turn is a request.
  [[nodiscard]] std::optional<double> requests_per_s() const {
    return rate ? std::optional(*rate * mean_turns()) : std::nullopt;
  }
};

inline bool is_timed_trace(const Traffic& traffic) { return !traffic.rate && !traffic.concurrency; }

/// `projected` is a quick level's: it did not wait for the die, and its warm J/token is a projection.
enum class WarmupOutcome { converged, timed_out, fixed, none, projected };

/// The thermal study's gate, or the one that also allows for what a lumpy load does to the die.
enum class GateKind { published, load_adjusted };

struct Warmup {
  WarmupOutcome outcome = WarmupOutcome::none;
  double seconds = 0;
};

enum class Arm { cold, warm, stress };

/// The rule that ended a level. `open` is one that never ended: it is running, or its process was killed.
enum class Ending { open, windows, precision, ceiling, requests, interrupted, error };

struct Level {
  int index = 0;    ///< position in the recording; a level redone after a resume gets a new one
  int step = 0;     ///< position in the sweep or the protocol
  int segment = 0;  ///< position in RunInfo::segments
  Traffic traffic;
  Arm arm = Arm::warm;
  std::string label;  ///< a protocol's name for the server settings or the cell; "search" for a trial of --rate auto
  std::optional<Span> idle;  ///< its segment's baseline
  double start_s = 0;
  std::optional<Warmup> warmup;     ///< absent until the warm-up ends
  std::vector<Span> windows;        ///< as planned until the level ends, then as measured
  std::optional<double> precision;  ///< the relative half-width that it ran to, in place of fixed windows
  Ending ending = Ending::open;
  std::optional<double> stop_s;     ///< when arrivals stopped
  std::optional<double> drained_s;  ///< when the last request ended or was given up
  GateKind gate = GateKind::published;
  std::optional<double> built_up_s = {};  ///< when its conversations reached their steady mix of turns
};

/// Whether the level was killed, interrupted or stopped by an error, or is still going.
inline bool cut_short(const Level& level) {
  return level.ending == Ending::open || level.ending == Ending::interrupted || level.ending == Ending::error;
}

/// Per-request latency limits, and the share of requests that must meet them all.
struct Targets {
  std::optional<double> ttft_ms;
  std::optional<double> tpot_ms;
  std::optional<double> e2e_ms;
  double attainment = 0.99;
  [[nodiscard]] bool any() const { return ttft_ms || tpot_ms || e2e_ms; }
};

/// One start of one server. A study has one for each server and repeat, and every resume begins another.
struct Segment {
  std::string server_name;  ///< a protocol's name for it; empty outside a study
  std::string url;          ///< without credentials or query
  std::string model;
  std::optional<std::string> server_version;
  std::string tokwatt_version;
  std::string host;
  std::vector<Device> devices;  ///< as RunInfo::devices, with the drivers and power limits of the time
  std::string settings_in_force_json = "{}";
  std::string deployment_json = "{}";
  std::string deployment_files_json = "{}";  ///< the text of each file that the deployment names, by its path
};

/// A field that Segment has too describes the first segment.
struct RunInfo {
  bool simulated = false;
  std::optional<std::uint64_t> seed;
  std::optional<double> zero_unix_s;  ///< the wall clock at time 0
  std::string tokwatt_version;
  std::string host;
  std::string url;  ///< without credentials or query
  std::string model;
  std::optional<std::string> server_version;
  std::string note;
  std::vector<Device> devices;
  std::optional<int> planned_levels;  ///< unknown where a search chooses them
  Targets targets;
  double cov_tolerance = 0.05;
  std::optional<double> price_per_kwh;
  std::optional<double> co2_g_per_kwh;
  // JSON documents, which only their authors interpret. None holds a secret.
  std::string settings_asked_json = "{}";
  std::string settings_in_force_json = "{}";
  std::string deployment_json = "{}";  ///< the user's description, in the flags of `plan`: {"model": ..., "gpu": ...}
  std::string protocol_json = "{}";    ///< a registered study: {"sha256": ..., "protocol": ...}
  std::vector<Segment> segments;
};

struct DeviceTrace {
  Device device;
  std::vector<Sample> idle;     ///< the baseline
  std::vector<Sample> samples;  ///< the level, with a reading beyond each end where there is one
};

/// One level's share of a recording: what analysis takes. Every list is in time order.
struct LevelData {
  Level level;
  std::vector<DeviceTrace> devices;     ///< as in RunInfo::devices
  std::vector<Request> requests;        ///< by due time
  std::vector<TokenBin> tokens;         ///< one row a bin; empty bins are left out
  bool tokens_recorded = true;          ///< false for a capture without tokens.csv
  std::vector<ProcessEvent> processes;  ///< from the start of its segment
  std::vector<ServerMetric> metrics;
  std::vector<Event> events;
  double end_s = 0;  ///< how far the recording reaches into this level
};

}  // namespace tokwatt
