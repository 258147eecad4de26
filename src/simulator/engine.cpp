#include "simulator/engine.hpp"

#include <utility>

namespace tokwatt::simulator {

void Engine::submit(const Job& job, Content content) {
  Sequence& sequence = waiting_.emplace_back();
  sequence.job = job;
  sequence.images = std::move(content.images);
  if (spec_.prefix_caching) sequence.lease.hashes = std::move(content.hashes);
}

void Engine::cancel(std::uint64_t job_id) {
  const auto remove_from = [&](auto& sequences) {
    const auto found = std::ranges::find(sequences, job_id, [](const Sequence& one) { return one.job.id; });
    if (found == sequences.end()) return false;
    release(*found);
    sequences.erase(found);
    return true;
  };
  if (!remove_from(running_)) remove_from(waiting_);
}

void Engine::release(Sequence& sequence) {
  pool_.release(sequence.lease, std::exchange(sequence.computed, 0));
  pool_full_ = false;
}

void Engine::preempt_newest() {
  if (!waiting_.empty() && waiting_.front().lease.held > 0) return release(waiting_.front());
  release(running_.back());
  step_.preempted.push_back(running_.back().job);
  waiting_.push_front(std::move(running_.back()));
  running_.pop_back();
}

std::int64_t Engine::extend_running() {
  std::int64_t context_tokens = 0;
  for (std::size_t at = 0; at < running_.size();) {
    Sequence& sequence = running_[at];
    if (sequence.tokens() > sequence.lease.held * block_tokens && !pool_.grow(sequence.lease)) {
      preempt_newest();
      continue;
    }
    sequence.computed = sequence.tokens();
    context_tokens += sequence.tokens();
    ++at;
  }
  return context_tokens;
}

Engine::Prefill Engine::admit() {
  Prefill prefill;
  while (!waiting_.empty() && !pool_full_ && std::ssize(running_) < spec_.max_batch &&
         prefill.tokens < spec_.max_prefill_tokens) {
    Sequence& next = waiting_.front();
    if (next.lease.held == 0) {
      const std::optional<int> cached = pool_.admit(next.lease, next.tokens());
      pool_full_ = !cached;
      if (!cached) break;
      next.computed = *cached;
      if (!std::exchange(next.admitted_before, true)) next.job.cached_tokens = *cached;
      for (const ImageSpan& image : next.images) prefill.image_tokens += image.end_token > *cached ? image.tokens : 0;
    }
    const int chunk = std::min(next.tokens() - next.computed, spec_.max_prefill_tokens - prefill.tokens);
    prefill.tokens += chunk;
    next.computed += chunk;
    if (next.computed < next.tokens()) break;
    pool_.share(next.lease, next.computed);
    (next.generated == 0 ? step_.started : step_.resumed).push_back(next.job);
    running_.push_back(std::move(next));
    waiting_.pop_front();
  }
  return prefill;
}

const Step& Engine::step() {
  for (std::vector<Job>* jobs : {&step_.started, &step_.finished, &step_.preempted, &step_.resumed}) jobs->clear();
  Work work = spec_.per_step;
  const auto add = [&work](const Work& each, auto count) {
    work.seconds += each.seconds * static_cast<double>(count);
    work.joules += each.joules * static_cast<double>(count);
  };
  const std::int64_t context_tokens = extend_running();
  add(spec_.per_decode, running_.size());
  add(spec_.per_context_token, context_tokens);
  const Prefill prefill = step_.preempted.empty() ? admit() : Prefill();
  add(spec_.per_prefill_token, prefill.tokens);
  add(spec_.per_image_token, prefill.image_tokens);
  gpu_->run(work);

  step_.end_s = gpu_->now_s();
  step_.tokens = 0;
  for (Sequence& sequence : running_) {
    step_.tokens += sequence.job.output_tokens > 0 ? 1 : 0;
    if (++sequence.generated < sequence.job.output_tokens) continue;
    step_.finished.push_back(sequence.job);
    release(sequence);
  }
  if (!step_.finished.empty()) std::erase_if(running_, [](const Sequence& one) { return one.lease.held == 0; });
  return step_;
}

}  // namespace tokwatt::simulator
