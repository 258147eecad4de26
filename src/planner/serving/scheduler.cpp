#include "planner/serving/scheduler.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "planner/engines/prefix_cache.hpp"

namespace tokwatt::planner {
namespace {

/// Keeps a count that is whole on paper from rounding either way, which differs between machines.
constexpr double whole_within = 1e-7;

}  // namespace

Replica::Replica(const Deployment& deployment, const Constants& constants)
    : engine(deployment, constants),
      footprint(deployment, memory_map(deployment, constants)),
      most_running(most_decodes(deployment.settings)),
      stages(deployment.layout.pp),
      prefix_caching(caches_prefixes(deployment)),
      takes_read_prompts(deployment.role == Role::decode),
      rules(engine_of(deployment).rules) {}

Scheduler::Scheduler(const Replica& replica, const Script& script, double slowdown, bool prompt_pickup)
    : replica_(&replica),
      script_(&script),
      slowdown_(slowdown),
      pickup_steps_(prompt_pickup ? 0 : std::max(replica.engine.queue_steps() - 0.5, 0.0)),
      tokens_per_step_(replica.engine.tokens_per_step()),
      pool_(replica.footprint, script.distinct_texts, replica.prefix_caching) {}

Scheduler::Job& Scheduler::new_job(int conversation, const Script::Turn& turn) {
  if (conversation >= std::ssize(jobs_)) jobs_.resize(conversation + 1);
  return jobs_[conversation] = {.turn = &turn};
}

bool Scheduler::current(const Ticket& ticket) const { return jobs_[ticket.conversation].admission == ticket.admission; }

void Scheduler::remember(int conversation, const Script::Turn& turn, int tokens) {
  const auto texts = script_->texts_of(turn);
  if (pool_.take(conversation, texts, tokens, tokens, false)) pool_.release(conversation, texts, tokens, tokens);
}

bool Scheduler::resume(int conversation, const Script::Turn& turn, double progress) {
  if (turn.output_tokens < 2 || running_ >= replica_->most_running) return false;
  Job& job = new_job(conversation, turn);
  job.generated = 1 + std::floor(progress * (turn.output_tokens - 1));
  if (!admit(conversation)) return false;
  job.unread_tokens = 0;
  job.first_token_s = now_s_;
  start_decoding(conversation);
  return true;
}

void Scheduler::receive(int conversation, const Script::Turn& turn, double arrival_s) {
  new_job(conversation, turn);
  const double steps = running_ > 0 ? steps_until_pickup(arrival_s, stride_.seconds / stride_.steps) : 0;
  waiting_.push_back({step_ + static_cast<std::int64_t>(steps), -1, conversation});
}

double Scheduler::steps_until_pickup(double arrival_s, double step_s) const {
  return step_s > 0 ? std::ceil((arrival_s - now_s_) / step_s + pickup_steps_ - whole_within) : 0;
}

void Scheduler::sleep_until(double time_s) { now_s_ = std::max(now_s_, time_s); }

bool Scheduler::admit(int conversation) {
  Job& job = jobs_[conversation];
  const Script::Turn& turn = *job.turn;
  const int tokens = turn.input_tokens + static_cast<int>(job.generated);
  const int final_tokens = turn.input_tokens + turn.output_tokens;
  const double reserved = replica_->rules.answer_share_reserved * (tokens_to_come_ + final_tokens - tokens);
  const std::optional<int> cached =
      pool_.take(conversation, script_->texts_of(turn), tokens, final_tokens, running_ == 0, reserved);
  if (!cached) return false;
  tokens_to_come_ += final_tokens - tokens;
  if (job.cached_tokens < 0) job.cached_tokens = *cached;
  job.unread_tokens = tokens - *cached;
  job.admission = admissions_++;
  admitted_.push_back({0, job.admission, conversation});
  ++running_;
  return true;
}

void Scheduler::take_over(int conversation) {
  Job& job = jobs_[conversation];
  job.unread_tokens = 0;
  job.first_token_s = now_s_;
  job.generated = 1;
  --tokens_to_come_;
  start_decoding(conversation);
  pool_.grow(1 + tokens_per_step_);
  stride_.work.decodes = decodes_;
  stride_.work.context = context_tokens_ / decodes_;
}

void Scheduler::start_decoding(int conversation) {
  Job& job = jobs_[conversation];
  // With drafts a step yields a fraction more than some tokens, so answers take turns at the odd step.
  const double turn = tokens_per_step_ > 1 ? std::fmod(static_cast<double>(job.admission) * std::numbers::phi, 1) : 0;
  const double steps = std::floor((job.turn->output_tokens - job.generated) / tokens_per_step_ + turn);
  job.from_step = decode_step_;
  endings_.push(
      {decode_step_ + std::max<std::int64_t>(static_cast<std::int64_t>(steps), 1), job.admission, conversation});
  ++decodes_;
  context_tokens_ += job.turn->input_tokens + job.generated;
}

void Scheduler::stop_decoding(Job& job) {
  job.generated += static_cast<double>(decode_step_ - job.from_step) * tokens_per_step_;
  --decodes_;
  context_tokens_ -= job.turn->input_tokens + job.generated;
}

void Scheduler::leave(int conversation) {
  Job& job = jobs_[conversation];
  const double held_tokens = job.turn->input_tokens + job.generated;
  tokens_to_come_ -= job.turn->output_tokens - job.generated;
  job.generated = std::min<double>(std::floor(job.generated), job.turn->output_tokens);
  // The newest token has not been through the model.
  const int computed = job.turn->input_tokens + static_cast<int>(job.generated) - std::max(job.unread_tokens, 1);
  pool_.release(conversation, script_->texts_of(*job.turn), held_tokens, computed);
  job.admission = -1;
  --running_;
}

void Scheduler::preempt_last() {
  while (!current(admitted_.back())) admitted_.pop_back();
  const int conversation = admitted_.back().conversation;
  Job& job = jobs_[conversation];
  if (job.unread_tokens > 0) {
    reading_.clear();
  } else {
    stop_decoding(job);
  }
  leave(conversation);
  ++job.preemptions;
  ++stride_.preempted;
  waiting_.push_front({step_, -1, conversation});
}

void Scheduler::read_prompts() {
  const double lane_tokens = std::floor(replica_->engine.prefill_budget(replica_->rules.prompts_first ? 0 : decodes_));
  double budget = lane_tokens * replica_->stages;
  Work& work = stride_.work;
  for (std::size_t next = 0; next < reading_.size() || !waiting_.empty();) {
    if (next == reading_.size()) {
      const Ticket head = waiting_.front();
      if (head.step > step_ && running_ > 0) break;
      if (running_ >= replica_->most_running) {
        stride_.awaited = Awaited::place;
      } else if (budget < 1) {
        stride_.awaited = Awaited::tokens;
      } else if (stride_.preempted > 0 || !admit(head.conversation)) {
        stride_.awaited = Awaited::memory;
      }
      if (stride_.awaited != Awaited::nothing) break;
      waiting_.pop_front();
      if (replica_->takes_read_prompts && jobs_[head.conversation].preemptions == 0) {
        take_over(head.conversation);
        continue;
      }
      reading_.push_back(head.conversation);
    }
    const Job& job = jobs_[reading_[next++]];
    chunk_tokens_ = static_cast<int>(std::min<double>(job.unread_tokens, budget));
    const double read_tokens = job.turn->input_tokens + job.generated - job.unread_tokens;
    work.prefill_tokens += chunk_tokens_;
    work.prefill_context += chunk_tokens_ * (read_tokens + chunk_tokens_ / 2.0);
    budget -= chunk_tokens_;
  }
  if (reading_.empty()) return;
  // Each micro-batch of a pipeline has a budget of its own.
  const auto prompts = static_cast<double>(reading_.size());
  work.prompt_lanes =
      std::min<double>(std::max(prompts, std::ceil(work.prefill_tokens / lane_tokens)), replica_->stages);
  work.prefill_context /= work.prefill_tokens;
  work.prefill_tokens /= work.prompt_lanes;
  work.prompts = std::max(prompts / work.prompt_lanes, 1.0);
}

double Scheduler::steps_until_change() {
  if (reading_.size() > 1) return 1;
  // A step's time is near enough a line in the context over so short a stretch.
  constexpr double most_growth = 0.25;
  constexpr double least_stride = 64;
  double steps = std::max(least_stride, std::floor(most_growth * stride_.work.context));
  if (!reading_.empty()) steps = std::floor((jobs_[reading_.front()].unread_tokens - 1.0) / chunk_tokens_);
  if (stride_.work.decodes > 0) {
    while (!current(endings_.top())) endings_.pop();
    steps = std::min(steps, static_cast<double>(endings_.top().step - decode_step_));
    if (running_ > 1) steps = std::min(steps, std::floor(pool_.room_tokens() / (decodes_ * tokens_per_step_)));
  }
  if (reading_.empty() && !waiting_.empty() && stride_.awaited == Awaited::nothing)
    steps = std::min(steps, static_cast<double>(waiting_.front().step - step_));
  return std::max(steps, 1.0);
}

const Stride& Scheduler::advance(double next_arrival_s) {
  finished_.clear();
  stride_.preempted = 0;
  stride_.awaited = Awaited::nothing;
  while (running_ > 1 && pool_.room_tokens() < decodes_ * tokens_per_step_) preempt_last();
  pool_.grow(decodes_ * tokens_per_step_);
  Work& work = stride_.work = {.decodes = 1.0 * decodes_, .context = decodes_ > 0 ? context_tokens_ / decodes_ : 0};
  read_prompts();
  stride_.stalled = replica_->rules.prompts_first && !reading_.empty() ? decodes_ : 0;
  const int decodes = decodes_ - stride_.stalled;
  work.decodes = decodes;

  // An arrival ends a stride only if it would be the next to be admitted.
  const bool watching = reading_.empty() && waiting_.empty();
  const auto until_arrival = [&](double step_s) { return std::max(steps_until_pickup(next_arrival_s, step_s), 1.0); };
  double steps = steps_until_change();
  const double expected = watching ? std::min(steps, until_arrival(decode_step_s_)) : steps;
  work.context += (expected - 1) / 2 * tokens_per_step_;
  if (!reading_.empty()) work.prefill_context += (expected - 1) / 2 * chunk_tokens_;
  const double streaming_s = replica_->engine.streaming_s(decodes);
  work.least_s = streaming_s - spare_streaming_s_ / expected;
  stride_.cost = replica_->engine.step(work);
  const double step_s = stride_.cost.seconds * slowdown_;
  if (watching) steps = std::min({steps, 2 * expected, until_arrival(step_s)});
  if (reading_.empty()) decode_step_s_ = step_s;

  constexpr double buffered_steps = 8;
  spare_streaming_s_ =
      std::clamp(spare_streaming_s_ + steps * (stride_.cost.seconds - streaming_s), 0.0, buffered_steps * streaming_s);

  stride_.steps = steps;
  stride_.seconds = steps * step_s;
  stride_.running = running_;
  stride_.unanswered = waiting() + static_cast<int>(reading_.size());
  stride_.blocked = stride_.awaited == Awaited::nothing ? 0 : waiting();
  now_s_ += stride_.seconds;
  step_ += static_cast<std::int64_t>(steps);
  if (stride_.stalled == 0) decode_step_ += static_cast<std::int64_t>(steps);
  context_tokens_ += steps * decodes * tokens_per_step_;
  tokens_to_come_ -= steps * decodes * tokens_per_step_;
  pool_.grow((steps * decodes - decodes_) * tokens_per_step_);

  while (!endings_.empty() && endings_.top().step <= decode_step_) {
    const Ticket ending = endings_.top();
    endings_.pop();
    if (!current(ending)) continue;
    stop_decoding(jobs_[ending.conversation]);
    leave(ending.conversation);
    finished_.push_back(ending.conversation);
  }
  const int last = reading_.empty() ? -1 : reading_.back();
  for (const int conversation : reading_) {
    Job& job = jobs_[conversation];
    job.unread_tokens = conversation == last ? job.unread_tokens - static_cast<int>(steps) * chunk_tokens_ : 0;
    if (job.unread_tokens > 0) continue;
    if (job.first_token_s < 0) job.first_token_s = now_s_;
    pool_.grow(1);
    --tokens_to_come_;
    if (++job.generated < job.turn->output_tokens) {
      start_decoding(conversation);
    } else {
      leave(conversation);
      finished_.push_back(conversation);
    }
  }
  reading_.clear();
  if (last >= 0 && jobs_[last].unread_tokens > 0) reading_.push_back(last);
  return stride_;
}

}  // namespace tokwatt::planner
