#include "planner/serving/tails.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tokwatt::planner {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();
constexpr double negligible_share = 1e-8;
constexpr double negligible_log_share = -15;

}  // namespace

/// The wait for prompts that came earlier: an M/D/1 queue, with time in units of one prompt.
class PromptQueue {
 public:
  explicit PromptQueue(double load) : load_(load) {
    // Far out the tail falls at the positive root of load (e^x - 1) = x. Newton's method comes down to it from above.
    decay_ = -2 * std::log(load);
    for (int round = 0; round < 50; ++round) {
      const double change = (load * std::expm1(decay_) - decay_) / (load * std::exp(decay_) - 1);
      decay_ -= change;
      if (change < 1e-4 * decay_) break;
    }
    far_share_ = near_share(far);
  }

  [[nodiscard]] double share_longer_than(double wait) const {
    if (wait < 0) return 1;
    if (wait < far) return near_share(wait);
    const double exponent = -decay_ * (wait - far);
    return exponent < negligible_log_share ? 0 : far_share_ * std::exp(exponent);
  }

 private:
  static constexpr double far = 2;

  /// Erlang's formula, whose later terms cancel too much to be of use.
  [[nodiscard]] double near_share(double wait) const {
    const double beyond_one = load_ * std::max(wait - 1, 0.0);
    return std::max(1 - (1 - load_) * (std::exp(load_ * wait) - beyond_one * std::exp(beyond_one)), 0.0);
  }

  double load_;
  double decay_;
  double far_share_;
};

namespace {

Tails::State between(const Tails::State& from, const Tails::State& to, double part) {
  using State = Tails::State;
  State state;
  for (const auto field : {&State::decode_step_s, &State::tpot_s, &State::service_s, &State::own_prompt_s,
                           &State::prompt_s, &State::companion_s, &State::prompts_per_step}) {
    state.*field = std::lerp(from.*field, to.*field, part);
  }
  return state;
}

}  // namespace

LatencyLimits LatencyLimits::scaled(double factor) const {
  LatencyLimits limits = *this;
  for (std::optional<double>* limit : {&limits.ttft_s, &limits.tpot_s, &limits.e2e_s}) {
    if (*limit) **limit *= factor;
  }
  return limits;
}

/// The replica at one rate, which is under its capacity.
class Tails::Load {
 public:
  Load(const Tails& tails, double rate) : tails_(&tails), rate_(rate) {
    find_batches();
    find_prompts();
  }

  [[nodiscard]] double attainment(const LatencyLimits& limits) const {
    if (!queue_) return 0;
    // Neighbouring batches wait alike for a first token, so one of them speaks for its group.
    constexpr std::size_t groups = 32;
    const std::size_t widest = 1 + batches_.size() / groups;
    double met = 0;
    for (std::size_t first = 0, end = 0; first < batches_.size(); first = end) {
      const auto others = static_cast<std::size_t>(batches_[first].state - tails_->states_.data());
      const std::size_t stride = std::min(widest, 1 + others / 8);
      end =
          batches_[first].full ? first + 1 : std::min(first + stride, batches_.size() - (batches_.back().full ? 1 : 0));
      double share = 0;
      for (std::size_t i = first; i < end; ++i) {
        if (tails_->later_tokens_ == 0 || tpot_s(batches_[i]) <= limits.tpot_s.value_or(unlimited))
          share += batches_[i].share;
      }
      const Batch& middle = batches_[(first + end) / 2];
      const double ttft_s = std::min(limits.ttft_s.value_or(unlimited),
                                     limits.e2e_s.value_or(unlimited) - tails_->later_tokens_ * tpot_s(middle));
      met += share == 0 || ttft_s == unlimited ? share : share * (1 - share_late(middle, ttft_s - tails_->frontend_s_));
    }
    return std::clamp(met, 0.0, 1.0);
  }

 private:
  struct Batch {
    const State* state;
    double share;  ///< of the requests that find it
    bool full;     ///< they must wait for a place
  };

  /// Requests in progress share the GPU equally, so their number is distributed as in a birth-death chain.
  void find_batches() {
    const std::vector<State>& states = tails_->states_;
    const double log_rate = std::log(rate_);
    const double log_waiting = -std::log1p(-rate_ / tails_->capacity());
    const auto log_weight = [&](std::size_t others) {
      return tails_->log_occupancy_[others] + static_cast<double>(others) * log_rate +
             (others == states.size() ? log_waiting : 0);
    };
    double peak = 0;
    for (std::size_t others = 0; others <= states.size(); ++others) peak = std::max(peak, log_weight(others));
    double total = 0;
    for (std::size_t others = 0; others <= states.size(); ++others) {
      if (log_weight(others) - peak < negligible_log_share) continue;
      batches_.push_back(
          {&states[std::min(others, states.size() - 1)], std::exp(log_weight(others) - peak), others == states.size()});
      total += batches_.back().share;
    }
    busy_ = std::max(1 - std::exp(-peak) / total, negligible_share);
    for (Batch& batch : batches_) {
      batch.share /= total;
      mean_others_ += batch.share * static_cast<double>(batch.state - states.data());
    }
    usual_ = &states[static_cast<std::size_t>(std::lround(mean_others_))];
  }

  /// Prompts delay a request in two ways: those ahead of it queue, and those that share its steps lengthen them.
  void find_prompts() {
    const State& state = *usual_;
    turn_s_ = state.prompt_s + busy_ * state.decode_step_s / state.prompts_per_step;
    if (rate_ * turn_s_ >= 1) return;
    queue_.emplace(std::max(rate_ * turn_s_, negligible_share));
    const double load = rate_ * state.prompt_s;
    clustering_ = 1 / std::sqrt(1 - load);
    sharing_ = load * std::clamp(state.prompts_per_step - 1, 0.0, 1.0);
    const double mean = (tails_->queue_steps_ + 1) * rate_ * state.decode_step_s / (1 - load);
    const double most = std::max(state.prompts_per_step - 1, 0.0) * std::ceil(tails_->queue_steps_ + 0.5);
    double left = 1;
    double log_share = -mean;
    for (int count = 0; count < most && left > 1e-6; ++count) {
      const double share = std::exp(log_share);
      if (share > negligible_share) companions_.push_back({count * state.companion_s, share});
      left -= share;
      log_share += std::log(mean / (count + 1));
    }
    if (left > 1e-6) {
      companions_.push_back({most * state.companion_s, left});
    } else {
      companions_.back().share += left;
    }
  }

  /// Prompts go before decodes and do not share equally: each one stretches a step, in which more of them arrive. So
  /// the load that a request meets varies more than the chain's, by 1 / (1 - their share of the time) in variance.
  [[nodiscard]] double tpot_s(const Batch& batch) const {
    const std::vector<State>& states = tails_->states_;
    const auto found = static_cast<double>(batch.state - states.data());
    const double others = std::clamp<double>(mean_others_ + clustering_ * (found - mean_others_), 0, states.size() - 1);
    const auto below = static_cast<std::size_t>(others);
    const double part = others - static_cast<double>(below);
    return states[below].tpot_s + (part > 0 ? part * (states[below + 1].tpot_s - states[below].tpot_s) : 0);
  }

  /// Of the requests that find `batch`, those whose first token takes the engine longer than `limit_s`.
  [[nodiscard]] double share_late(const Batch& batch, double limit_s) const {
    const State& state = *batch.state;
    const double slack_s = limit_s - state.own_prompt_s;
    if (slack_s < 0) return 1;
    if (&state == tails_->states_.data() && !batch.full) return 0;
    // It arrives at any moment of a step.
    constexpr std::array moments{-0.75, -0.25, 0.25, 0.75};
    const double half_step = std::min(tails_->queue_steps_, 0.5);
    const double most_shared_s = std::max(usual_->prompts_per_step - 1, 0.0) * usual_->prompt_s;
    double late = 0;
    for (const double moment : moments) {
      const double pickup_s = (tails_->queue_steps_ + moment * half_step) * state.decode_step_s;
      for (const Delay& companions : companions_) {
        // Prompts that arrive while it waits join its step, as far as there is room.
        const double left_s = slack_s - pickup_s - companions.seconds;
        const double wait_s = std::max(left_s / (1 + sharing_), left_s - most_shared_s);
        late += companions.share / moments.size() * std::min(queue_->share_longer_than(wait_s / turn_s_) / busy_, 1.0);
      }
    }
    return batch.full ? 1 - (1 - late) * (1 - share_without_place(slack_s)) : late;
  }

  /// Places come free at random at first, and like clockwork over times longer than a request takes.
  [[nodiscard]] double share_without_place(double wait_s) const {
    const double regularity = 1 + wait_s / (wait_s + tails_->states_.back().service_s);
    return std::exp(-(tails_->capacity() - rate_) * wait_s * regularity);
  }

  struct Delay {
    double seconds;
    double share;
  };

  const Tails* tails_;
  double rate_;
  std::vector<Batch> batches_;
  double mean_others_ = 0;
  const State* usual_ = nullptr;
  double clustering_ = 1;
  double busy_ = 1;                   ///< the share of requests that find another in progress
  double turn_s_ = 0;                 ///< of one prompt in a queue of them
  std::optional<PromptQueue> queue_;  ///< none if prompts come faster than they are read
  double sharing_ = 0;
  std::vector<Delay> companions_;
};

Tails::Tails(const Deployment& deployment, const Constants& constants, const MeanLoad& workload)
    : later_tokens_(workload.output_len - 1) {
  const StepModel engine(deployment, constants);
  frontend_s_ = engine.frontend_s(workload.input_len);
  queue_steps_ = engine.queue_steps();
  const auto pace_at = pace_of(deployment, constants, workload);
  const auto state_at = [&](int running) {
    const Pace pace = pace_at(running);
    const double others = running - 1;
    const auto step_s = [&](double prompts) {
      return engine.step({others, workload.context(), prompts * workload.input_len, workload.input_len / 2}).seconds;
    };
    return State{.decode_step_s = pace.decode_step_s,
                 .tpot_s = pace.mean_step.seconds / engine.tokens_per_step(),
                 .service_s = pace.service_s(),
                 .own_prompt_s = prefill_cost(engine, workload.input_len, others, workload.context()).seconds,
                 .prompt_s = pace.prompt_s,
                 .companion_s = step_s(2) - step_s(1),
                 .prompts_per_step = engine.prefill_budget(others) * engine.micro_batches(others) / workload.input_len};
  };
  const int most = static_cast<int>(running_limit(deployment, memory_map(deployment, constants), workload.context()));
  states_.push_back(state_at(1));
  // A step's time is smooth in the batch, so large batches are interpolated.
  for (int known = 1; known < most; known = static_cast<int>(states_.size())) {
    const int stride = std::min(1 + known / 12, most - known);
    const State from = states_.back();
    const State to = state_at(known + stride);
    for (int i = 1; i <= stride; ++i) states_.push_back(between(from, to, 1.0 * i / stride));
  }
  log_occupancy_.push_back(0);
  for (const State& state : states_) {
    const auto running = static_cast<double>(log_occupancy_.size());
    log_occupancy_.push_back(log_occupancy_.back() + std::log(state.service_s / running));
  }
}

double Tails::capacity() const { return static_cast<double>(states_.size()) / states_.back().service_s; }

double Tails::attainment(double rate, const LatencyLimits& limits) const {
  return rate < capacity() ? Load(*this, rate).attainment(limits) : 0;
}

double Tails::highest_rate(const LatencyLimits& limits, double share) const {
  double failing = capacity();
  double passing = 1e-3 * (1 - share) / states_.front().service_s;
  if (attainment(passing, limits) < share) return 0;
  while (failing > 1.002 * passing) {
    const double rate = std::sqrt(passing * failing);
    (attainment(rate, limits) >= share ? passing : failing) = rate;
  }
  return passing;
}

double Tails::percentile_s(double rate, std::optional<double> LatencyLimits::* limit, double share) const {
  const Load load(*this, rate);
  double missed_s = 1e-6;
  double kept_s = 1e7;
  while (kept_s > 1.001 * missed_s) {
    LatencyLimits limits;
    limits.*limit = std::sqrt(missed_s * kept_s);
    (load.attainment(limits) >= share ? kept_s : missed_s) = *(limits.*limit);
  }
  return kept_s;
}

LatencyLimits Tails::alone() const {
  const State& state = states_.front();
  const double ttft_s = frontend_s_ + state.own_prompt_s;
  return {ttft_s, later_tokens_ > 0 ? state.tpot_s : 0, ttft_s + later_tokens_ * state.tpot_s};
}

}  // namespace tokwatt::planner
