#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/gate.hpp"
#include "base/error.hpp"
#include "recording/types.hpp"

// What analysis finds in a recording. docs/result-json.md describes each field.
namespace tokwatt::analysis {

/// An estimate with its 95 % interval.
struct Interval {
  double value = 0;
  double low = 0;
  double high = 0;
  [[nodiscard]] double relative_half_width() const { return (high - low) / (2 * value); }
  [[nodiscard]] Interval scaled(double factor) const { return {value * factor, low * factor, high * factor}; }
};

/// A figure, and its interval when there is enough data for one.
struct Figure {
  double value = 0;
  std::optional<Interval> interval;
};

struct Latency {
  Figure mean;
  Figure p50;
  Figure p90;
  Figure p99;
};

/// In milliseconds, of the requests that succeeded, from when each was due.
struct Latencies {
  std::optional<Latency> ttft;
  std::optional<Latency> first_answer;  ///< only where reasoning came first
  std::optional<Latency> tpot;
  std::optional<Latency> itl;  ///< between chunks, which may hold several tokens
  std::optional<Latency> e2e;
};

struct RequestCounts {
  std::int64_t ok = 0;
  std::int64_t failed = 0;
  std::int64_t empty = 0;
  std::int64_t unfinished = 0;
  [[nodiscard]] std::int64_t total() const { return ok + failed + empty + unfinished; }
};

struct Goodput {
  double requests_per_s = 0;
  double attainment = 0;  ///< of all requests, failures included
  bool met = false;
  double good_token_share = 0;
};

/// What the server did with the requests that were due inside the windows.
struct ServingFigures {
  RequestCounts requests;
  std::optional<double> requests_per_s;  ///< successes that ended inside the windows
  double output_tokens = 0;              ///< received inside the windows
  std::optional<Figure> output_tokens_per_s;
  std::optional<double> output_tokens_per_request;
  std::optional<double> input_tokens_per_request;
  std::optional<double> tokens_per_chunk;
  std::optional<double> cached_share;
  std::optional<double> mean_concurrency;
  std::optional<std::int64_t> peak_concurrency;
  std::optional<double> client_lateness_p99_ms;
  Latencies latency;
  std::optional<Goodput> goodput;
  std::optional<double> input_tokens_per_s;  ///< cached ones too, each at its answer's first token
  std::string cached_share_source;           ///< usage or counters; empty if the share is unknown
  double output_length_sd = 0;               ///< these two are over the requests that succeeded
  double input_length_sd = 0;
};

using Service = ServingFigures;  ///< its name in 0.1.0

/// J/token at exactly the offered load, or the reason why there is no such figure.
struct AtRate {
  std::optional<Interval> j_per_token;
  std::string method;  ///< control_variate or batch_means
  std::string reason;
  std::optional<Interval> j_per_request;
  std::optional<Interval> j_per_input_token;  ///< of embeddings, which have no other
};

/// How a quick level's J/token at rate came from its first minute.
struct Projection {
  Interval measured;  ///< J/token at rate as it was in that minute
  // Of the hottest die, and unknown without a temperature reading.
  std::optional<double> warm_temperature_c;
  std::optional<double> rise_c;  ///< from its mean over the window
};

struct Energy {
  std::string source;  ///< counter, power (integrated) or mixed
  double joules = 0;
  double mean_power_w = 0;
  std::optional<double> idle_power_w;
  std::optional<double> integrated_power_joules;  ///< the counter's cross-check
  double update_period_s = 0;                     ///< of the slowest sensor
  std::optional<Figure> j_per_token;
  AtRate at_rate;
  std::optional<double> j_per_request;
  std::optional<double> j_per_total_token;
  std::optional<double> j_per_token_above_idle;
  std::optional<double> j_per_good_token;
  std::optional<double> cost_per_million_tokens;
  std::optional<double> co2_g_per_million_tokens;
  std::optional<Interval> cost_per_million_tokens_interval;
  std::optional<Interval> co2_g_per_million_tokens_interval;
  std::optional<Projection> projection;  ///< present when `at_rate` is projected
  std::optional<double> j_per_input_token;
  std::optional<Interval> j_per_input_token_interval;  ///< of embeddings

  /// The J/token to publish, which cost and carbon come from: at rate, or as seen where there is none at rate.
  [[nodiscard]] std::optional<Figure> published() const {
    return at_rate.j_per_token ? Figure{at_rate.j_per_token->value, at_rate.j_per_token} : j_per_token;
  }
  [[nodiscard]] std::optional<Figure> published_per_input_token() const {
    if (at_rate.j_per_input_token) return Figure{at_rate.j_per_input_token->value, at_rate.j_per_input_token};
    return j_per_input_token ? std::optional(Figure{*j_per_input_token, j_per_input_token_interval}) : std::nullopt;
  }
  [[nodiscard]] std::optional<Figure> published_per_request() const {
    if (at_rate.j_per_request) return Figure{at_rate.j_per_request->value, at_rate.j_per_request};
    return j_per_request ? std::optional(Figure{*j_per_request}) : std::nullopt;
  }
};

/// The successes among a range of turns.
struct TurnFigures {
  int from_turn = 0;
  int to_turn = 0;
  std::int64_t requests = 0;
  std::optional<double> input_tokens;  ///< the mean
  std::optional<double> cached_share;
  std::optional<double> ttft_p50_ms;

  /// "3", or "9-16".
  [[nodiscard]] std::string name() const;
};

/// Of the turns that were due inside the windows. A conversation counts where its last turn does.
struct ConversationFigures {
  std::int64_t completed = 0;
  std::int64_t outgrown = 0;  ///< ended early, as the next turn would not fit the context
  std::int64_t failed = 0;
  std::int64_t turns = 0;  ///< that succeeded
  std::optional<double> turns_per_conversation;
  std::optional<double> build_up_s;
  std::optional<double> j_per_turn;
  std::optional<double> j_per_conversation;
  std::optional<Interval> j_per_turn_at_rate;
  std::optional<Interval> j_per_conversation_at_rate;
  std::optional<Latency> first_ttft;
  std::optional<Latency> later_ttft;
  std::vector<TurnFigures> by_turn;
};

/// One device over the windows.
struct DeviceResult {
  Device device;
  std::optional<double> mean_power_w;
  std::optional<double> idle_power_w;
  std::optional<double> mean_temperature_c;
  std::optional<double> peak_temperature_c;
  std::optional<double> mean_sm_clock_mhz;
  std::optional<double> power_capped_share;
  std::optional<double> thermal_throttle_share;
  std::optional<double> hardware_slowdown_share;
};

struct WindowResult {
  Span span;
  double output_tokens = 0;
  std::optional<double> joules;
  std::optional<double> j_per_token;
  std::optional<double> j_per_token_at_rate;
};

struct Stability {
  std::optional<double> cov;  ///< as published; unknown with one window or no energy
  std::optional<bool> passed;
  std::optional<double> load_adjusted_cov;
};

struct Condition {
  std::string name;
  bool met = true;
  std::string detail;
  std::string remedy;  ///< empty when met
};

/// A condition that this recording gives no means to judge.
struct Unchecked {
  std::string name;
  std::string reason;
};

struct ServerMetricResult {
  std::string name;
  std::optional<double> mean;  ///< these two for a gauge
  std::optional<double> max;
  std::optional<double> increase;  ///< for a counter
};

struct LevelResult {
  Level level;  ///< with the warm-up and the windows that were really analysed
  std::optional<GateReading> gate;
  bool equilibrium = false;  ///< whether the warm-up supports a claim of thermal equilibrium
  std::vector<WindowResult> windows;
  ServingFigures service;
  std::optional<Energy> energy;  ///< the metered GPUs', or the CPUs' when there is no GPU
  std::optional<Energy> cpu_energy;
  std::vector<DeviceResult> devices;
  std::vector<ServerMetricResult> server_metrics;
  Stability stability;
  std::vector<Condition> conditions;
  std::vector<Unchecked> unchecked;
  std::vector<Warning> warnings;
  std::optional<bool> sustained;  ///< for a trial of --rate auto
  std::optional<ConversationFigures> conversations;
  bool embeddings = false;  ///< then there is no output, and no figure per output token

  [[nodiscard]] bool valid() const;
  /// Whether there is only the window's plain ratio, and no estimate at the offered load.
  [[nodiscard]] bool energy_is_as_it_happened() const;
  /// From the first window's start to the last one's end. There must be a window.
  [[nodiscard]] Span measured() const { return {level.windows.front().from_s, level.windows.back().to_s}; }
  void require(std::string name, bool met, std::string detail, std::string remedy) {
    conditions.push_back({std::move(name), met, std::move(detail), met ? "" : std::move(remedy)});
  }
  void warn(std::string code, std::string message) { warnings.push_back({std::move(code), std::move(message)}); }
};

/// A departure from the plan: a resume, a timeout, a co-tenant, or one that the user declared.
struct Deviation {
  std::optional<double> time_s;
  std::optional<int> level;  ///< Level::index
  std::string code;
  std::string message;
};

struct RunResult {
  RunInfo info;
  std::vector<LevelResult> levels;     ///< the last attempt at each step
  std::vector<LevelResult> search;     ///< the trials of --rate auto
  std::optional<double> highest_rate;  ///< that the search found to be sustained
  std::vector<Deviation> deviations;
  std::vector<Warning> warnings;  ///< the levels' among them
  bool whole = true;              ///< false if a planned level was never begun

  /// False also when it is not whole, or has no level at all.
  [[nodiscard]] bool valid() const;
};

/// What its rate counts: "req/s", or "conv/s" for conversations.
const char* rate_unit(const Traffic& traffic);

/// "10 req/s", "concurrency 8" or "trace".
std::string traffic_name(const Traffic& traffic);

/// Its traffic's name, after its label if it has one.
std::string level_name(const Level& level);

}  // namespace tokwatt::analysis
