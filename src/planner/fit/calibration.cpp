#include "planner/fit/calibration.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <set>

#include "base/format.hpp"
#include "planner/cost/release.hpp"
#include "planner/fit/fit.hpp"
#include "planner/search/plan.hpp"
#include "stats/summary.hpp"

namespace tokwatt::planner {
namespace {

using Rows = std::vector<Observation>;
using Key = std::function<std::string(const Observation&)>;

bool has(const std::vector<std::string>& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

/// Points for some rows, filled in a stage at a time.
class Sheet {
 public:
  explicit Sheet(const Rows& rows) : rows_(rows), figures_(rows.size()) {}

  void fill(Stage stage, const Constants& constants) {
    for (std::size_t row = 0; row < rows_.size(); ++row) fill_row(row, stage, constants);
  }

  /// Each row by a fit that saw no row with its key, and returns those fits by key. Past `most_folds` keys, several
  /// are left out at a time.
  std::map<std::string, Constants> fill_left_out(Stage stage, const Fitter& fitter, const Key& key,
                                                 const ForEach& for_each, std::size_t most_folds = SIZE_MAX) {
    std::map<std::string, std::size_t> fold_of;
    for (const Observation& row : rows_) fold_of.emplace(key(row), fold_of.size() % most_folds);
    if (fold_of.size() < 2) return {};
    std::vector<Constants> fits(std::min(fold_of.size(), most_folds));
    for_each(fits.size(), [&](std::size_t fold) {
      const auto left_out = [&](const Observation& row) { return fold_of.at(key(row)) == fold; };
      const Constants& constants = fits[fold] = fitter.without(left_out);
      for (std::size_t row = 0; row < rows_.size(); ++row) {
        if (left_out(rows_[row])) fill_row(row, stage, constants);
      }
    });
    std::map<std::string, Constants> by_key;
    for (const auto& [name, fold] : fold_of) by_key[name] = fits[fold];
    return by_key;
  }

  /// For the public measurements: each software's points are kept apart from those of vLLM on NVIDIA GPUs.
  void append_by_software(Calibration& calibration) const {
    append([&](const Observation& row) -> std::vector<Point>& {
      const std::string software = software_of(row.deployment);
      return software.empty() ? calibration.points : calibration.software_points[software];
    });
  }

  void append_to(std::vector<Point>& points) const {
    append([&](const Observation&) -> std::vector<Point>& { return points; });
  }

 private:
  void append(const std::function<std::vector<Point>&(const Observation&)>& list_of) const {
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const Observation& row = rows_[i];
      std::vector<Point>& points = list_of(row);
      for (const Quantity quantity : all_quantities) {
        if (!row.measured[quantity]) continue;
        Point point{
            row.name, row.source, row.group, quantity, *row.measured[quantity], row.weight[quantity].has_value()};
        for (std::size_t stage = 0; stage < stage_names.size(); ++stage)
          point.figures[stage] = figures_[i][stage][quantity];
        if (quantity == Quantity::idle_power) point.figures[static_cast<std::size_t>(Stage::left_out)].reset();
        points.push_back(point);
      }
    }
  }

  void fill_row(std::size_t row, Stage stage, const Constants& constants) {
    figures_[row][static_cast<std::size_t>(stage)] = predict(rows_[row], constants);
  }

  const Rows& rows_;
  std::vector<std::array<ByQuantity<double>, stage_names.size()>> figures_;
};

std::string group_of(const Observation& row) { return row.group; }
std::string gpu_of(const Observation& row) { return row.deployment.hardware.gpu.id; }

FitRules rules_about(const Constants& centre, double ConstantInfo::* spread, const std::vector<std::string>& held,
                     double noise) {
  FitRules rules{.noise = noise};
  for (const ConstantInfo& info : constant_infos()) {
    if (info.*spread > 0 && !has(held, info.name)) rules.free.push_back({&info, info.in(centre), info.*spread});
  }
  return rules;
}

/// A file keeps five digits, so that the same fit gives the same file on any machine.
void adopt(Calibration& calibration, const Fitter& fitter) {
  const Constants best = fitter.best();
  for (const FreeConstant& constant : fitter.moved()) {
    constant.info->in(calibration.constants.values) = *parse_number(formatted("{:.5g}", constant.info->in(best)));
    calibration.fitted.push_back(constant.info->name);
  }
}

void cover(Coverage& coverage, const Rows& rows, const Constants& constants) {
  for (const Observation& row : rows) {
    const double batch = row.workload.rate || row.workload.turns > 1
                             ? serve(row.deployment, constants, row.workload).batch
                             : row.workload.concurrency / row.deployment.layout.dp;
    coverage.include(row.deployment, batch, row.workload.context());
    if (row.measured[Quantity::power]) ++coverage.cases[case_of(row.deployment)].with_power;
  }
}

Rows speed_observations(const catalog::Catalog& catalog) {
  Rows rows = calculator_observations(catalog, false, false);
  for (Observation& row : serving_observations(catalog)) rows.push_back(std::move(row));
  return rows;
}

Errors errors_of(const std::vector<double>& signed_errors) {
  std::vector<double> sizes;
  std::vector<double> ratios;
  for (const double error : signed_errors) {
    sizes.push_back(std::abs(error));
    ratios.push_back(1 / (1 + std::max(error, -0.999)));
  }
  Errors errors{static_cast<int>(sizes.size()),
                *stats::mean(sizes),
                *stats::percentile(sizes, 0.5),
                *stats::percentile(sizes, 0.9),
                std::min(*stats::percentile(ratios, 0.1), 1.0),
                std::max(*stats::percentile(ratios, 0.9), 1.0)};
  // A few points cannot place a tenth percentile: take the worst of them, either way.
  constexpr std::size_t enough_points = 20;
  if (sizes.size() < enough_points) {
    errors.high = std::max(*stats::percentile(ratios, 1), 1 / *stats::percentile(ratios, 0));
    errors.low = 1 / errors.high;
  }
  return errors;
}

/// Two independent errors together, by their logarithms.
Errors compounded(const Errors& first, const Errors& second) {
  const auto ratio = [](double one, double other) { return std::exp(std::hypot(std::log(one), std::log(other))); };
  return {0,
          std::hypot(first.mean, second.mean),
          std::hypot(first.median, second.median),
          std::hypot(first.p90, second.p90),
          1 / ratio(first.low, second.low),
          ratio(first.high, second.high)};
}

/// A few groups cannot show how far off an unmeasured case may be, so there `vllm`'s errors are added to their own.
/// Power and energy have too few runs for a band of their own, and take vLLM's with the error of speed.
SoftwareAccuracy software_accuracy(const std::vector<Point>& points, const ConstantSet& vllm) {
  const Accuracy own = accuracy_of(points, Stage::left_out);
  const Accuracy on_new_gpu = accuracy_of(points, Stage::gpu_left_out);
  SoftwareAccuracy result{vllm.accuracy_elsewhere, vllm.accuracy_elsewhere};
  std::set<std::string> groups;
  for (const Point& point : points) groups.insert(point.group);
  constexpr std::size_t fewest_groups = 3;  // of two, one's band held a fifth of the other's rows
  for (const Quantity quantity : {Quantity::tpot, Quantity::ttft, Quantity::output_rate}) {
    result.accuracy[quantity] = own[quantity];
    Errors wider = *on_new_gpu[quantity];
    wider.low = std::min(wider.low, own[quantity]->low);
    wider.high = std::max(wider.high, own[quantity]->high);
    result.elsewhere[quantity] = compounded(wider, *vllm.accuracy[quantity]);
    if (groups.size() >= fewest_groups) continue;
    result.accuracy[quantity]->low = result.elsewhere[quantity]->low;
    result.accuracy[quantity]->high = result.elsewhere[quantity]->high;
  }
  for (Accuracy* accuracy : {&result.accuracy, &result.elsewhere}) {
    for (const Quantity quantity : {Quantity::power, Quantity::j_per_token})
      (*accuracy)[quantity] = compounded(*(*accuracy)[quantity], *(*accuracy)[Quantity::tpot]);
  }
  return result;
}

/// A fit to the right deployment ends within a few percent.
void warn_of_poor_fit(Calibration& calibration) {
  constexpr double poor_error = 0.3;
  const auto miss = [](const Point& point) {
    return point.fitted && point.quantity != Quantity::ttft ? std::abs(point.error(Stage::modelled).value_or(0)) : 0;
  };
  const Point& worst =
      *std::max_element(calibration.points.begin(), calibration.points.end(),
                        [&](const Point& first, const Point& second) { return miss(first) < miss(second); });
  if (miss(worst) <= poor_error) return;
  calibration.warnings.push_back(
      {"poor_fit", formatted("Even after the fit, {} at {} is {:+.0f} % off, so do not trust these constants. Check "
                             "the model, GPU, layout and server settings that were described.",
                             name_of(worst.quantity), worst.name, 100 * *worst.error(Stage::modelled))});
}

}  // namespace

void in_turn(std::size_t count, const std::function<void(std::size_t)>& work) {
  for (std::size_t index = 0; index < count; ++index) work(index);
}

std::optional<double> Point::error(Stage stage) const {
  if (!at(stage)) return std::nullopt;
  return *at(stage) / measured - 1;
}

Accuracy accuracy_of(const std::vector<Point>& points, Stage stage) {
  Accuracy accuracy;
  for (const Quantity quantity : all_quantities) {
    std::vector<double> errors;
    for (const Point& point : points) {
      if (point.quantity == quantity && point.at(stage)) errors.push_back(*point.error(stage));
    }
    if (!errors.empty()) accuracy[quantity] = errors_of(errors);
  }
  return accuracy;
}

Calibration calculator_calibration(const catalog::Catalog& catalog, const ConstantSet& constants,
                                   const std::vector<std::string>& settings, bool leave_one_out) {
  const auto sets_rate = [](std::string_view setting) { return setting.starts_with(inferred_fp4_setting); };
  const bool inferred = constants.name == "reference" && std::none_of(settings.begin(), settings.end(), sets_rate);
  Rows rows = calculator_observations(catalog, constants.name == "reference", inferred);
  // As in the calculator, every point counts alike but the last, which is its check on the fit.
  for (Observation& row : rows) {
    row.group = row.name;
    for (std::optional<double>& weight : row.weight.values)
      weight = weight && &row != &rows.back() ? std::optional(1.0) : std::nullopt;
  }
  Calibration calibration{.constants = constants};
  if (inferred) {
    calibration.warnings.push_back(
        {"inferred",
         formatted("The GB10's FP4 rate is taken as {} TFLOPS here. That is inferred from the calculator's two prefill "
                   "figures, not published; --set {}=VALUE replaces it.",
                   inferred_fp4_tflops, inferred_fp4_setting)});
  }
  Sheet sheet(rows);
  sheet.fill(Stage::modelled, constants.values);
  if (leave_one_out) {
    // The wide prior and the large noise make this plain least squares.
    FitRules rules{.noise = 1};
    for (Observation& row : rows) {
      for (std::optional<double>& weight : row.weight.values) weight = weight ? std::optional(1e4) : std::nullopt;
    }
    for (const char* name : {"bandwidth_fraction", "mfu", "expert_efficiency", "routing_us", "launch_ms"}) {
      const ConstantInfo* info = find_constant(name);
      if (has(constants.overridden, name)) continue;
      rules.free.push_back({info, info->in(constants.values), 3});
      calibration.fitted.emplace_back(name);
    }
    sheet.fill_left_out(Stage::left_out, Fitter(rows, constants.values, rules), group_of, in_turn);
  }
  sheet.append_to(calibration.points);
  return calibration;
}

Calibration public_calibration(const catalog::Catalog& catalog, const ConstantSet& overrides, const ForEach& for_each) {
  Calibration calibration{.constants = {.name = "default", .engine = overrides.engine, .values = prior_constants()}};
  ConstantSet& set = calibration.constants;
  for (const std::string& name : overrides.overridden)
    set_constant(set.values, name, find_constant(name)->in(overrides.values));

  const auto fit = [&](const Rows& rows, double noise) {
    std::vector<std::string> held = overrides.overridden;
    held.insert(held.end(), calibration.fitted.begin(), calibration.fitted.end());
    FitRules rules = rules_about(set.values, &ConstantInfo::spread, held, noise);
    // The public closed loops run much the same steps under any constants, and are too many to simulate for each fold.
    rules.refreshed = [](const Observation& row) { return row.source == own_source; };
    rules.refreshes = std::any_of(rows.begin(), rows.end(), rules.refreshed) ? 1 : 0;
    const Fitter fitter(rows, set.values, rules);
    adopt(calibration, fitter);
    Sheet sheet(rows);
    sheet.fill(Stage::modelled, set.values);
    auto folds = sheet.fill_left_out(Stage::left_out, fitter, group_of, for_each);
    sheet.fill_left_out(Stage::gpu_left_out, fitter, gpu_of, for_each);
    sheet.append_by_software(calibration);
    return folds;
  };
  // Memory comes first, since the KV pool caps the batch.
  fit(memory_observations(catalog), 0.003);
  const Rows rows = speed_observations(catalog);
  fit(rows, 0.1);
  // Other engines and AMD's GPUs then move only their own factors, so their rows change no plan for vLLM on NVIDIA's.
  const Rows software_rows = software_observations(catalog);
  calibration.software_folds = fit(software_rows, 0.1);

  cover(set.coverage, rows, set.values);
  cover(set.coverage, software_rows, set.values);
  set.accuracy = accuracy_of(calibration.points, Stage::left_out);
  set.accuracy_elsewhere = accuracy_of(calibration.points, Stage::gpu_left_out);
  for (const auto& [software, points] : calibration.software_points)
    set.by_software[software] = software_accuracy(points, set);
  return calibration;
}

Calibration public_score(const catalog::Catalog& catalog, const ConstantSet& constants) {
  Calibration calibration{.constants = constants};
  for (const Rows& rows : {memory_observations(catalog), speed_observations(catalog)}) {
    Sheet sheet(rows);

    sheet.fill(Stage::modelled, constants.values);
    sheet.append_to(calibration.points);
  }
  // Any other constants come from a fit to these same rows, so their bands stay those of the rows left out.
  if (constants.name != "reference") {
    // Without a time for Infinity Fabric there is no prediction for most of AMD's rows.
    if (constants.values.mesh_step_us <= 0) return calibration;
    const Rows rows = software_observations(catalog);
    Sheet sheet(rows);
    sheet.fill(Stage::modelled, constants.values);
    sheet.append_by_software(calibration);
    return calibration;
  }
  std::vector<Point> covered = calibration.points;
  std::erase_if(covered, [&](const Point& point) {
    const std::set<std::string>& gpus = constants.coverage.gpus;
    return std::none_of(gpus.begin(), gpus.end(),
                        [&](const std::string& gpu) { return point.group.ends_with(" on " + gpu); });
  });
  calibration.constants.accuracy = accuracy_of(covered, Stage::modelled);
  calibration.constants.accuracy_elsewhere = accuracy_of(calibration.points, Stage::modelled);
  return calibration;
}

Calibration run_score(const Rows& rows, const ConstantSet& constants, bool simulated) {
  Calibration calibration{.constants = constants, .warnings = constants_warnings(constants)};
  if (simulated && !constants.simulated)
    calibration.warnings.push_back({"simulated", "The measurements are SIMULATED."});
  Sheet sheet(rows);
  sheet.fill(Stage::modelled, constants.values);
  sheet.append_to(calibration.points);
  return calibration;
}

Calibration run_calibration(const Rows& rows, const ConstantSet& start, bool simulated, const ForEach& for_each) {
  Calibration calibration{.constants = {.name = "fitted",
                                        .engine = "the server of your runs",
                                        .simulated = simulated || start.simulated,
                                        .values = start.values},
                          .before = start.values};
  ConstantSet& set = calibration.constants;
  constexpr double run_noise = 0.02;
  FitRules rules = rules_about(start.values, &ConstantInfo::run_spread, start.overridden, run_noise);
  rules.refreshes = 2;
  // The prior holds the API server at the very edge of an overload, which the measured server did not have.
  if (!has(start.overridden, "stream_us"))
    rules.mend = [](const Observation& row, const Constants& fitted) { return keeping_up(row, fitted, 1); };
  const Fitter fitter(rows, start.values, rules);
  adopt(calibration, fitter);
  Sheet sheet(rows);
  sheet.fill(Stage::before, start.values);
  sheet.fill(Stage::modelled, set.values);
  constexpr std::size_t most_folds = 12;
  sheet.fill_left_out(Stage::left_out, fitter, group_of, for_each, most_folds);
  sheet.append_to(calibration.points);

  cover(set.coverage, rows, set.values);
  set.values.vllm_minor = vllm_minor(start.values, rows.back().deployment.settings);
  if (const Deployment& last = rows.back().deployment; last.settings.engine != EngineId::vllm) {
    set.engine = formatted("the server of your runs (--engine {} --engine-version {})", engine_of(last).key,
                           release_name(set.values, last.settings));
  }
  for (const Observation& row : rows) set.coverage.models.insert(row.deployment.model.id);
  set.accuracy = accuracy_of(calibration.points, Stage::left_out);
  set.accuracy_elsewhere = start.accuracy_elsewhere;
  for (const Quantity quantity : all_quantities) {
    constexpr int fewest_points = 3;
    if (!set.accuracy[quantity] || set.accuracy[quantity]->points < fewest_points)
      set.accuracy[quantity] = start.accuracy_elsewhere[quantity];
  }
  for (const auto& each : start.by_software) {
    const std::string& software = each.first;
    const SoftwareAccuracy& shipped = each.second;
    const bool run = std::any_of(rows.begin(), rows.end(),
                                 [&](const Observation& row) { return software_of(row.deployment) == software; });
    set.by_software[software] = {run ? set.accuracy : shipped.elsewhere, shipped.elsewhere};
  }
  calibration.warnings = constants_warnings(set);
  warn_of_poor_fit(calibration);
  return calibration;
}

}  // namespace tokwatt::planner
