#include "planner/search/estimate.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "planner/engines/engine.hpp"
#include "planner/engines/prefix_cache.hpp"

namespace tokwatt::planner {
namespace {

constexpr double no_limit = std::numeric_limits<double>::infinity();

double share_point(std::vector<double> values, double share) {
  const auto place = values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

/// The upper end of a narrow bracket around the point past which `holds` no longer does.
template <typename Holds>
double last_that_holds(double low, double high, Holds holds) {
  if (holds(high)) return high;
  while (high > 1.02 * low) {
    const double middle = std::sqrt(low * high);
    (holds(middle) ? low : high) = middle;
  }
  return high;
}

}  // namespace

Demand::Demand(std::shared_ptr<const Script> drawn, const LatencyLimits& asked, double attainment)
    : script(std::move(drawn)), limits(asked), miss_share(1 - attainment) {
  // About half the normal quantile, since a request sees the average over its whole answer.
  constexpr double kept_share = 0.5;
  const double quantile = std::max(std::sqrt(-2 * std::log(2 * miss_share)) - 0.5, 0.0);
  deviations = script->traced || script->burstiness > 1 ? 0 : kept_share * quantile;
  std::vector<double> prompts;
  std::vector<double> answers;
  const Script::Turn* before = nullptr;
  for (const Script::Turn& turn : script->turns) {
    double known = 0;
    for (const SharedText& text : script->texts_of(turn)) known += text.tokens;
    if (before != nullptr && before->conversation == turn.conversation)
      known = before->input_tokens + before->output_tokens;
    prompts.push_back(std::max(turn.input_tokens - known, 1.0));
    answers.push_back(turn.output_tokens);
    before = &turn;
  }
  // A short simulation may draw few of the longest.
  const double share = 1 - std::min(2 * miss_share, 0.5);
  long_prompt_tokens = share_point(std::move(prompts), share);
  long_answer_tokens = share_point(std::move(answers), share);
}

Estimate::Estimate(const Deployment& deployment, const Constants& constants, const Demand& demand)
    : demand_(&demand),
      model_(deployment, constants, demand.script, usual_requests, true),
      role_(deployment.role),
      ranks_(deployment.layout.dp),
      stages_(deployment.layout.pp),
      slots_(std::min<double>(most_decodes(deployment.settings), model_.requests_held())),
      draft_rows_(1 + deployment.settings.mtp) {
  const Script& script = *demand.script;
  const StepModel& engine = model_.engine();
  answer_steps_ = role_ == Role::prefill ? 0 : (script.output_tokens - 1) / engine.tokens_per_step();
  prompts_first_ = engine_of(deployment).rules.prompts_first && answer_steps_ >= 1;
  prompt_tokens_ = role_ == Role::decode ? 0 : caches_prefixes(deployment) ? script.new_tokens : script.input_tokens;

  if (role_ != Role::decode) {
    const double tokens = demand.long_prompt_tokens;
    const double chunks = std::ceil(tokens / (engine.prefill_budget(0) * stages_));
    const double lanes = std::min<double>(std::ceil(tokens / chunks / engine.prefill_budget(0)), stages_);
    first_token_s_ =
        engine.frontend_s(tokens) + chunks * engine.step({0, 0, tokens / chunks / lanes, tokens / 2}).seconds;
  }
  const double token_s =
      answer_steps_ > 0 ? engine.step({1, script.input_tokens}).seconds / engine.tokens_per_step() : 0;
  const LatencyLimits& limits = demand.limits;
  strain_alone_ =
      std::max({first_token_s_ / limits.ttft_s.value_or(no_limit), token_s / limits.tpot_s.value_or(no_limit),
                std::max(first_token_s_, token_s * (demand.long_answer_tokens - 1)) / limits.e2e_s.value_or(no_limit)});
  if (strain_alone_ > 1.02) return;
  rate_ = highest_rate();
  if (role_ != Role::decode) allow_for_eviction();
}

StepCost Estimate::reading(double decodes, double tokens, double prompts) const {
  const Script& script = *demand_->script;
  const StepModel& engine = model_.engine();
  const double lanes = std::min<double>(std::max(prompts, tokens / engine.prefill_budget(0)), stages_);
  const StepCost mean =
      engine.step({decodes, script.input_tokens + script.output_tokens / 2, tokens / lanes,
                   std::max(script.input_tokens - prompt_tokens_ / 2, 1.0), std::max(prompts / lanes, 1.0), lanes});
  // The host's time leaps where a step outgrows its CUDA graph. Real steps lie on both sides of a mean one that does.
  constexpr double host_share_kept = 0.5;
  StepCost cost;
  cost.add(mean, 1 - (1 - host_share_kept) * mean.by_part_s[static_cast<std::size_t>(Part::host)] / mean.seconds);
  return cost;
}

double Estimate::most_in_progress() const {
  if (prompts_first_ || prompt_tokens_ <= 0) return slots_;
  const double budget = model_.engine().prefill_budget(0) * stages_;
  const double steps = answer_steps_ + std::max(prompt_tokens_ / budget, 1.0);
  return std::clamp(steps * budget / (prompt_tokens_ + answer_steps_ * draft_rows_), 1.0, slots_);
}

Estimate::Balance Estimate::balance(double in_progress) const {
  const Script& script = *demand_->script;
  const StepModel& engine = model_.engine();
  const double batch = std::min(in_progress / -std::expm1(-in_progress), most_in_progress());
  const double budget = engine.prefill_budget(0) * stages_;
  const double reading_steps = prompts_first_ || prompt_tokens_ <= 0 ? 0 : std::max(prompt_tokens_ / budget, 1.0);
  const double arrivals = batch / std::max(answer_steps_ + reading_steps, 1.0);  // in each step
  const double decodes = answer_steps_ > 0 ? std::max(arrivals * answer_steps_, 1.0) : 0;

  const StepCost plain = engine.step({decodes, script.input_tokens + script.output_tokens / 2});
  double seconds = plain.seconds;
  double joules = plain.joules;
  if (prompt_tokens_ > 0) {
    const double tokens = arrivals * prompt_tokens_;
    // Prompts share a step only as others are in progress.
    const double apart = std::min({-std::expm1(-arrivals) * batch / std::max(batch - 1, 1e-9), arrivals, 1.0});
    const double with_prompts = std::max(apart, tokens / budget);
    const StepCost read =
        reading(prompts_first_ ? 0 : decodes, tokens / with_prompts, std::max(arrivals / with_prompts, 1.0));
    const double without = prompts_first_ ? 1 : std::max(1 - with_prompts, 0.0);
    seconds = without * seconds + with_prompts * read.seconds;
    joules = without * joules + with_prompts * read.joules;
  }
  if (seconds <= 0) return {.rate = 1e6, .watts = engine.idle_power_w().value_or(0)};
  const double watts = joules / seconds;
  seconds = std::max(seconds, engine.streaming_s(decodes));
  const double busy_share = std::min(in_progress / batch, 1.0);
  return {busy_share * arrivals / seconds, busy_share, plain.seconds,
          std::lerp(plain.seconds, seconds, (batch - 1) / batch), watts};
}

double Estimate::highest_rate() const {
  const LatencyLimits& limits = demand_->limits;
  const StepModel& engine = model_.engine();
  const double most = most_in_progress();
  const double capacity = balance(most).rate;
  const double budget = engine.prefill_budget(0) * stages_;
  const double prompt_s =
      prompt_tokens_ > 0 ? reading(0, budget, std::max(budget / prompt_tokens_, 1.0)).seconds * prompt_tokens_ / budget
                         : 0;
  const double mean_share = std::min(prompt_tokens_ / demand_->long_prompt_tokens, 1.0);

  const auto keeps_limits = [&](double in_progress) {
    const double crowd = in_progress + demand_->deviations * std::sqrt(in_progress);
    const Balance crowded = balance(crowd);
    const double token_s = answer_steps_ > 0 ? crowded.step_s / engine.tokens_per_step() : 0;
    const double answer_s = token_s * (demand_->script->output_tokens - 1);
    const double e2e_s = limits.e2e_s.value_or(no_limit);
    if (token_s > limits.tpot_s.value_or(no_limit) || token_s * (demand_->long_answer_tokens - 1) > e2e_s) return false;
    const double slack_s = std::min(limits.ttft_s.value_or(no_limit), e2e_s - answer_s) - mean_share * first_token_s_;
    if (slack_s < 0 || crowd > slots_ + capacity * slack_s) return false;
    if (prompt_s <= 0 || demand_->deviations == 0) return true;
    // The tail of the wait at a queue of equal jobs, which is what prompts form.
    const double wait_s = std::max(slack_s - engine.queue_steps() * crowded.decode_s / 2, 0.0);
    return balance(in_progress).rate * prompt_s <= std::pow(demand_->miss_share, 1 / (1 + 2 * wait_s / prompt_s));
  };
  constexpr double next_to_none = 0.02;
  return balance(last_that_holds(next_to_none, most, keeps_limits)).rate;
}

void Estimate::allow_for_eviction() {
  const Script& script = *demand_->script;
  const std::optional<double> cached = model_.conversations_cached();
  if (!cached || script.think_s <= 0) return;
  // The pool holds so many idle conversations, and can give back no more than their share of all that are idle.
  constexpr double room_margin = 1.25;
  const double unevicted_rate = room_margin * *cached / script.think_s;
  if (rate_ <= unevicted_rate) return;
  const double new_tokens = prompt_tokens_;
  const double history_tokens = std::max(script.input_tokens - script.shared_tokens - new_tokens, 0.0);
  rate_ = last_that_holds(std::max(unevicted_rate, 1e-3 * rate_), rate_, [&](double rate) {
    prompt_tokens_ = new_tokens + (1 - unevicted_rate / rate) * history_tokens;
    return highest_rate() >= rate;
  });
  prompt_tokens_ = new_tokens;
}

std::optional<double> Estimate::idle_power_w() const {
  const std::optional<double> idle_w = model_.engine().idle_power_w();
  return idle_w ? std::optional(*idle_w * ranks_) : std::nullopt;
}

std::optional<double> Estimate::power_w(double rate) const {
  const std::optional<double> idle_w = idle_power_w();
  if (!idle_w) return std::nullopt;
  const double rank_rate = rate * demand_->script->mean_turns / ranks_;
  const auto too_few = [&](double in_progress) { return balance(in_progress).rate < rank_rate; };
  const Balance found = balance(last_that_holds(0.02, most_in_progress(), too_few));
  const double busy_share = found.busy_share * std::min(rank_rate / found.rate, 1.0);
  return std::lerp(*idle_w, ranks_ * found.watts, busy_share);
}

}  // namespace tokwatt::planner
