#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/error.hpp"
#include "planner/cost/constants.hpp"
#include "planner/serving/serving.hpp"

namespace tokwatt::planner {

/// What can be both measured and predicted.
enum class Quantity {
  tpot,
  ttft,
  decode_step,
  output_rate,
  decode_rate,
  prefill_rate,
  power,
  idle_power,
  j_per_token,
  weights,
  kv_pool
};
inline constexpr std::array<std::string_view, 11> quantity_names{
    "tpot_ms", "ttft_ms",      "itl_median_ms", "output_tokens_per_s", "decode_tokens_per_s", "prefill_tokens_per_s",
    "power_w", "idle_power_w", "j_per_token",   "weights_gib",         "kv_pool_gib"};

constexpr std::string_view name_of(Quantity quantity) { return quantity_names[static_cast<std::size_t>(quantity)]; }

/// A value for each quantity that has one.
template <typename Value>
struct ByQuantity {
  std::array<std::optional<Value>, quantity_names.size()> values{};

  std::optional<Value>& operator[](Quantity quantity) { return values[static_cast<std::size_t>(quantity)]; }
  const std::optional<Value>& operator[](Quantity quantity) const { return values[static_cast<std::size_t>(quantity)]; }
  [[nodiscard]] bool any() const { return values != decltype(values){}; }
};

inline constexpr auto all_quantities = [] {
  std::array<Quantity, quantity_names.size()> all{};
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = static_cast<Quantity>(i);
  return all;
}();

/// Of |modelled / measured - 1| over some points.
struct Errors {
  int points = 0;
  double mean = 0;
  double median = 0;
  double p90 = 0;
  double low = 1;  ///< measured over modelled: four in five lay between these
  double high = 1;
};

using Accuracy = ByQuantity<Errors>;

/// What decides which kernels run.
struct Case {
  std::string engine;
  std::string gpu;
  std::string kind;  ///< of model: dense, MoE, latent-attention or recurrent
  std::string weights;
  bool mtp = false;

  bool operator==(const Case&) const = default;
  /// Emscripten's strings have no <=>.
  bool operator<(const Case& other) const {
    return std::tie(engine, gpu, kind, weights, mtp) <
           std::tie(other.engine, other.gpu, other.kind, other.weights, other.mtp);
  }
};

Case case_of(const Deployment& deployment);

/// "sglang on amd": an engine and a GPU vendor, whose errors are kept apart. Empty for vLLM on any GPU but AMD's.
std::string software_of(const Deployment& deployment);

struct Runs {
  int rows = 0;
  int with_power = 0;
};

/// The deployments and loads that some constants were fitted on.
struct Coverage {
  std::set<std::string> gpus;
  std::set<std::string> models;  ///< empty for constants that are meant for any model
  std::set<std::string> traits;
  double max_batch = 0;
  double max_context = 0;
  double min_active_parameters = 0;
  std::map<Case, Runs> cases = {};

  void include(const Deployment& deployment, double batch, double context);
  [[nodiscard]] bool has_pair(const Deployment& deployment) const;
  /// In what ways this case lies outside, each as a phrase.
  [[nodiscard]] std::vector<std::string> departures(const Deployment& deployment, double batch, double context) const;
};

struct SoftwareAccuracy {
  Accuracy accuracy;
  Accuracy elsewhere;
};

/// Constants with their record: what a constants file holds.
struct ConstantSet {
  std::string name;
  std::string engine;
  bool simulated = false;  ///< fitted to a simulated server
  Constants values;
  Coverage coverage;
  Accuracy accuracy;            ///< on measurements left out of the fit
  Accuracy accuracy_elsewhere;  ///< outside the coverage
  std::vector<std::string> overridden;
  std::map<std::string, SoftwareAccuracy> by_software = {};  ///< in place of those two, by software_of()

  /// Takes the NAME=VALUE settings whose names have no dot; the others are the catalog's.
  void apply(const std::vector<std::string>& settings);
};

inline constexpr std::string_view constants_file_format = "tokwatt-constants";
inline constexpr int constants_file_version = 1;

bool is_shipped_constants(std::string_view name);
/// "default" or "reference".
ConstantSet shipped_constants(std::string_view name);
/// Throws InputError, naming `origin`.
ConstantSet read_constants(std::string_view text, std::string_view origin);
std::string constants_text(const ConstantSet& set);

}  // namespace tokwatt::planner
