#include "planner/search/front_search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "base/format.hpp"
#include "planner/search/sizing.hpp"

namespace tokwatt::planner {
namespace {

/// Simulations are noisy, so one may beat its estimate by a little.
constexpr double rate_margin = 1.06;
constexpr double watts_margin = 0.95;

using Counts = std::array<int, 2>;  ///< of a contender's unit, and of its prefill worker

/// Whether such a fleet would be worth finding. What it refuses, it also refuses with more GPUs or watts.
using Wanted = std::function<bool(const Fleet&)>;

/// A number that tells a lever's values apart. Power limits are alike if they are the same tenth of a rating.
int value_of(Lever lever, const Unit& unit) {
  const Variant& variant = *unit.variant;
  if (lever == Lever::engine) return static_cast<int>(engine_named(*variant.engine).id);
  if (lever == Lever::weights) return static_cast<int>(variant.model->format);
  if (lever == Lever::kv)
    return variant.kv && *variant.kv != "auto" ? static_cast<int>(catalog::format_named(*variant.kv)) : -1;
  if (lever == Lever::mtp) return variant.mtp.value_or(0);
  if (lever == Lever::serving) return static_cast<int>(unit.role);
  return unit.power_limit_w ? static_cast<int>(10 * *unit.power_limit_w / *unit.server->hardware.gpu.tdp_w.value) : -1;
}

class FrontSearch {
 public:
  FrontSearch(const Space& space, Misses& misses, const ProgressObserver& progress)
      : space_(&space),
        goal_(&space.goal()),
        misses_(&misses),
        progress_(&progress),
        sizer_(space, misses),
        sized_with_(space.contenders().size()) {
    for (const Unit& unit : space.units()) ceilings_.push_back(rate_margin * unit.estimated_rate);
    floors_.resize(ceilings_.size());
    std::vector<std::pair<std::array<double, 3>, std::size_t>> hopes;
    for (std::size_t place = 0; place < space.contenders().size(); ++place) {
      const std::optional<Counts> counts = fewest_copies(place);
      if (counts) hopes.emplace_back(hoped_fleet(place, *counts).burdens(), place);
      std::vector<std::size_t>& of_gpu = hopeless_[unit_of(place).gpu()];
      if (!counts) of_gpu.push_back(place);
    }
    std::sort(hopes.begin(), hopes.end());
    for (const auto& hope : hopes) order_.push_back(hope.second);
  }

  Findings run() {
    if (goal_->exhaustive) {
      size_the_rest(Effort::full);
    } else {
      find_front();
      find_alternatives();
      find_best_of_each_gpu();
      constexpr std::size_t few = 64;
      if (goal_->levers.any_varies()) {
        find_best_of_each_value();
      } else if (goal_->list_all || sized_with_.size() <= few) {
        size_the_rest(Effort::screening);
      }
      confirm_screened();
    }
    if (found_.empty() && goal_->power_budget_w) find_least_budget();
    Findings findings{.simulated = simulated_.size()};
    for (auto& [place, sized] : found_) {
      if (sized.band && (on_front(sized.option) || leads_its_gpu(sized.option)))
        sized.option.max_rate_band = sized.band();
    }
    for (auto& [place, sized] : found_) findings.options.push_back(std::move(sized.option));
    return findings;
  }

 private:
  [[nodiscard]] const Unit& unit_of(std::size_t place) const {
    return space_->units()[space_->contenders()[place].unit];
  }

  [[nodiscard]] std::optional<std::size_t> part_of(std::size_t place, std::size_t part) const {
    const Contender& contender = space_->contenders()[place];
    return part == 0 ? contender.unit : contender.prefill;
  }

  [[nodiscard]] std::optional<Counts> fewest_copies(std::size_t place) const {
    Counts counts{};
    for (std::size_t part = 0; part < counts.size() && part_of(place, part); ++part) {
      const std::size_t unit = *part_of(place, part);
      const std::optional<int> count = space_->copies_for(space_->units()[unit], ceilings_[unit]);
      if (!count) return std::nullopt;
      counts.at(part) = *count;
    }
    return counts;
  }

  [[nodiscard]] Fleet hoped_fleet(std::size_t place, const Counts& counts, std::optional<double> power_w = {}) const {
    const Unit& first = unit_of(place);
    Draw draw{.idle_w_each = first.idle_w.value_or(0) / first.gpus(), .limit_w_each = first.power_limit_w};
    for (std::size_t part = 0; part < counts.size() && part_of(place, part); ++part) {
      const Unit& unit = space_->units()[*part_of(place, part)];
      draw.gpus += counts.at(part) * unit.gpus();
      if (const auto watts = unit.estimated_w(counts.at(part)))
        draw.power_w = draw.power_w.value_or(0) + watts_margin * *watts;
    }
    if (power_w) draw.power_w = power_w;
    return fleet_of(draw, *first.server, *goal_, space_->inputs().request);
  }

  /// Each part is simulated once, with the most copies that would still be wanted, and so at the easiest rate.
  bool has_a_chance(std::size_t place, const Wanted& wanted, Effort effort) {
    for (std::size_t part = 0; part < Counts().size() && part_of(place, part); ++part) {
      const std::optional<Counts> fewest = fewest_copies(place);
      if (!fewest || !wanted(hoped_fleet(place, *fewest))) return false;
      const auto wanted_with = [&](int count) {
        Counts counts = *fewest;
        counts.at(part) = count;
        return wanted(hoped_fleet(place, counts));
      };
      int most = fewest->at(part);
      int too_many = 4 * most;
      if (wanted_with(too_many)) continue;
      while (too_many - most > 1) {
        const int middle = std::midpoint(most, too_many);
        (wanted_with(middle) ? most : too_many) = middle;
      }
      const std::size_t unit = *part_of(place, part);
      const double rate = *space_->workload().rate / (1 - goal_->headroom) / most;
      if (rate <= floors_[unit]) continue;
      simulated_.insert(place);
      if (!sizer_.serves(unit, rate, effort)) {
        ceilings_[unit] = rate * (1 - 1e-6);
        return false;
      }
      floors_[unit] = rate;
    }
    // Each worker is in several pairs, and its own rate rules most of them out.
    for (std::size_t part = 0; part < Counts().size() && part_of(place, 1); ++part) {
      const std::size_t unit = *part_of(place, part);
      simulated_.insert(place);
      ceilings_[unit] = std::min(ceilings_[unit], rate_margin * sizer_.worker_rate(unit, effort));
      const std::optional<Counts> fewest = fewest_copies(place);
      if (!fewest || !wanted(hoped_fleet(place, *fewest))) return false;
    }
    return wanted(with_simulated_watts(place, effort));
  }

  /// The hoped fleet, without the margin that estimated watts need. It tells near ties apart.
  Fleet with_simulated_watts(std::size_t place, Effort effort) {
    constexpr double noise_margin = 0.995;
    const Counts counts = *fewest_copies(place);
    if (effort != Effort::full || !unit_of(place).idle_w) return hoped_fleet(place, counts);
    simulated_.insert(place);
    double watts = 0;
    for (std::size_t part = 0; part < counts.size() && part_of(place, part); ++part) {
      const std::size_t unit = *part_of(place, part);
      const auto [known, fresh] = simulated_w_.try_emplace({unit, counts.at(part)});
      if (fresh) known->second = *sizer_.power_w(unit, counts.at(part), effort);
      watts += noise_margin * known->second;
    }
    return hoped_fleet(place, counts, watts);
  }

  void size(std::size_t place, Effort effort) {
    sized_with_[place] = effort;
    simulated_.insert(place);
    found_.erase(place);
    std::optional<Sized> sized = sizer_.size(space_->contenders()[place], effort);
    if (!sized) return;
    const Option& option = sized->option;
    if (fleet_of(option).keeps_budget(*goal_)) {
      found_.emplace(place, std::move(*sized));
      return;
    }
    const double watts = option.facility->power_w;
    least_budget_w_ = std::min(least_budget_w_.value_or(watts), watts);
    const bool rated_hosts = option.facility->counts_hosts && !goal_->host_power_w;
    misses_->add(
        option.gpu, Status::over_budget,
        formatted("meeting the targets takes {} of them and {}, of a budget of {}{}", option.gpus, power_text(watts),
                  power_text(*goal_->power_budget_w),
                  rated_hosts ? "; that counts whole nodes at their rating, unless you give --host-power" : ""),
        watts);
  }

  /// Goes through the contenders that `among` takes, from the most hopeful.
  template <typename Among>
  void pursue(Among among, const Wanted& wanted, Effort effort, std::string_view stage = {}) {
    for (const std::size_t& place : order_) {
      if (sized_with_[place] >= effort || !among(place)) continue;
      if (!stage.empty()) (*progress_)({stage, static_cast<std::size_t>(&place - order_.data()), order_.size()});
      if (has_a_chance(place, wanted, effort)) size(place, effort);
    }
  }

  /// Wants what keeps the budget and is smaller than every option so far that `among` takes.
  template <typename Among>
  void pursue_smallest(Among among, Effort effort, double least_gain) {
    const auto wanted = [&](Fleet fleet) {
      if (!fleet.keeps_budget(*goal_)) return false;
      fleet.gpus = static_cast<int>(fleet.gpus * (1 + least_gain));
      return std::all_of(found_.begin(), found_.end(), [&](const auto& found) {
        return !among(found.first) || is_smaller(fleet, fleet_of(found.second.option));
      });
    };
    pursue(among, wanted, effort);
  }

  void find_front() {
    const auto wanted = [&](const Fleet& fleet) {
      const auto beats_it = [&](const auto& found) { return is_as_good(fleet_of(found.second.option), fleet); };
      return fleet.keeps_budget(*goal_) && std::none_of(found_.begin(), found_.end(), beats_it);
    };
    pursue([](std::size_t) { return true; }, wanted, Effort::full, "simulating");
  }

  /// What one gives up by keeping the checkpoint's precision, or to what has been measured.
  void find_alternatives() {
    if (!goal_->levers.any_varies()) return;
    (*progress_)({"sizing alternatives", 0, 2});
    pursue_smallest([&](std::size_t place) { return !unit_of(place).variant->lower_precision; }, Effort::full, 0.03);
    (*progress_)({"sizing alternatives", 1, 2});
    pursue_smallest([&](std::size_t place) { return unit_of(place).measured; }, Effort::full, 0.03);
  }

  void find_best_of_each_gpu() {
    std::size_t done = 0;
    for (const auto& entry : hopeless_) {
      const std::string& gpu = entry.first;
      const std::vector<std::size_t>& hopeless = entry.second;
      (*progress_)({"sizing the other GPUs", done++, hopeless_.size()});
      const auto of_gpu = [&](std::size_t place) { return unit_of(place).gpu() == gpu; };
      const auto has_option = [&] {
        return std::any_of(found_.begin(), found_.end(), [&](const auto& found) { return of_gpu(found.first); });
      };
      // Many candidates, or long conversations, would take too long for a GPU that another beats.
      const bool quick = !goal_->levers.any_varies() && space_->workload().turns <= 1;
      const Effort effort = quick || has_option() ? Effort::full : Effort::screening;
      pursue_smallest(of_gpu, effort, goal_->levers.any_varies() ? 0.05 : 0);
      if (has_option()) continue;
      // The nearest miss is simulated too, since it is printed.
      if (const auto first = std::find_if(order_.begin(), order_.end(), of_gpu); first != order_.end()) {
        if (!sized_with_[*first]) size(*first, effort);
      } else {
        const auto nearer = [&](std::size_t one, std::size_t other) { return strain_of(one) < strain_of(other); };
        size(*std::min_element(hopeless.begin(), hopeless.end(), nearer), Effort::screening);
      }
    }
  }

  /// So that a value which loses can be seen to lose, and by how much.
  void find_best_of_each_value() {
    for (const Lever lever : all_levers) {
      if (!goal_->levers.varies(lever)) continue;
      (*progress_)({"sizing each setting", static_cast<std::size_t>(lever), all_levers.size()});
      std::set<int> values;
      for (const std::size_t place : order_) values.insert(value_of(lever, unit_of(place)));
      for (const int value : values)
        pursue_smallest([&](std::size_t place) { return value_of(lever, unit_of(place)) == value; }, Effort::screening,
                        0.1);
    }
  }

  [[nodiscard]] double strain_of(std::size_t place) const {
    const std::optional<std::size_t> prefill = part_of(place, 1);
    return std::max(unit_of(place).strain_alone, prefill ? space_->units()[*prefill].strain_alone : 0);
  }

  void find_least_budget() {
    const auto wanted = [&](const Fleet& fleet) {
      return !least_budget_w_ || fleet.facility->power_w < 0.97 * *least_budget_w_;
    };
    pursue([](std::size_t) { return true; }, wanted, Effort::full, "finding the least budget");
  }

  void size_the_rest(Effort effort) {
    for (std::size_t place = 0; place < sized_with_.size(); ++place) {
      (*progress_)({"sizing every layout", place, sized_with_.size()});
      if (!sized_with_[place]) size(place, effort);
      const auto found = found_.find(place);
      if (found == found_.end()) continue;
      // It lets go of its simulations, which would not all fit in memory.
      found->second.option.max_rate_band = std::exchange(found->second.band, {})();
    }
  }

  [[nodiscard]] bool on_front(const Option& option) const {
    const Fleet fleet = fleet_of(option);
    return std::none_of(found_.begin(), found_.end(), [&](const auto& found) {
      const Fleet other = fleet_of(found.second.option);
      return is_as_good(other, fleet) && !is_as_good(fleet, other);
    });
  }

  [[nodiscard]] bool leads_its_gpu(const Option& option) const {
    return std::none_of(found_.begin(), found_.end(), [&](const auto& found) {
      const Option& other = found.second.option;
      return other.gpu == option.gpu && is_smaller(fleet_of(other), fleet_of(option));
    });
  }

  /// Screening's noise must put nothing on the front, nor ahead of what was sized in full.
  void confirm_screened() {
    const auto in_doubt = [&](const auto& found) {
      const Option& option = found.second.option;
      const auto sized_in_full = [&](const auto& other) {
        return other.second.option.gpu == option.gpu && !other.second.option.screened;
      };
      return option.screened &&
             (on_front(option) || (leads_its_gpu(option) && std::any_of(found_.begin(), found_.end(), sized_in_full)));
    };
    for (auto next = std::find_if(found_.begin(), found_.end(), in_doubt); next != found_.end();
         next = std::find_if(found_.begin(), found_.end(), in_doubt))
      size(next->first, Effort::full);
  }

  const Space* space_;
  const Goal* goal_;
  Misses* misses_;
  const ProgressObserver* progress_;
  Sizer sizer_;

  // By unit: a rate that one copy cannot serve, and one that it has served.
  std::vector<double> ceilings_;
  std::vector<double> floors_;
  std::map<std::pair<std::size_t, int>, double> simulated_w_;  ///< of so many copies of a unit
  // These hold places in Space::contenders().
  std::vector<std::optional<Effort>> sized_with_;
  std::vector<std::size_t> order_;
  std::map<std::string, std::vector<std::size_t>> hopeless_;  ///< has every GPU that starts
  std::set<std::size_t> simulated_;
  std::map<std::size_t, Sized> found_;
  std::optional<double> least_budget_w_;  ///< of those that broke it
};

}  // namespace

Findings search_front(const Space& space, Misses& misses, const ProgressObserver& progress) {
  return FrontSearch(space, misses, progress).run();
}

}  // namespace tokwatt::planner
