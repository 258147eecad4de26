#include <algorithm>

#include "load/answer.hpp"

// Once an answer is over: how many tokens it had, and when each of them came.
namespace tokwatt::load {

void Answer::recredit(const auto& due) {
  for (const Credit& earlier : credits_) {
    const double correction = due(earlier) - earlier.tokens;
    if (correction != 0) ledger_->add(request_.level, earlier.bin, correction);
  }
}

void Answer::settle_tokens() {
  using Meaning = UsageSeries::Meaning;
  const int asked_tokens = *request_.asked_output_tokens;
  const Meaning meaning = series_.meaning(chunks(), stated_tokens_, asked_tokens);
  if (meaning == Meaning::per_chunk) {
    const std::int64_t sum = stated_tokens_ >= series_.sum() ? stated_tokens_ : series_.sum() + series_.silent_sum();
    return settle_per_chunk(static_cast<int>(std::min<std::int64_t>(sum, INT32_MAX - 1)));
  }
  OutputCount count = count_output(*usage_, chunks_, asked_tokens);
  if (reasoning_beside_) count.tokens = std::max(count.tokens, stated_tokens_);
  if (meaning == Meaning::unclear) count.certainty = Certainty::unclear;
  request_.output_tokens = count.tokens;
  certainty_ = count.certainty;
  // A running count that left the reasoning out has not placed those tokens.
  if (meaning == Meaning::running && running_usage_ && count.tokens == stated_tokens_) {
    settle_running_count(count);
  } else {
    spread(count);
  }
}

void Answer::settle_per_chunk(int tokens) {
  request_.output_tokens = tokens;
  counted_each_chunk_ = true;
  const double scale = tokens / static_cast<double>(series_.sum());
  recredit([&](const Credit& earlier) { return static_cast<double>(earlier.counted) * scale; });
}

void Answer::settle_running_count(OutputCount count) {
  // Hidden reasoning that the usage does not name still shows, as a first count far above the later steps.
  const double step = chunks() > 1 ? static_cast<double>(count.tokens - series_.first()) / (chunks() - 1) : HUGE_VAL;
  if (count.hidden_tokens == 0 && chunks_.reasoning == 0 && chunks() > 2 && outnumber(series_.first(), 2, step)) {
    count.hidden_tokens = series_.first() - std::max(1, static_cast<int>(step));
  }
  if (count.hidden_tokens > 0 && count.hidden_tokens < count.tokens) return spread(count);
  counted_each_chunk_ = true;
  if (count.tokens != credited_) credit(count.tokens - credited_, *request_.last_token_s);
}

/// Special tokens come as events with no text, often to the end of an answer that ignores its stop token.
void Answer::take_silent_tail(int streamed_tokens) {
  const bool is_answer = request_.first_answer_s.has_value();
  for (const double time_s : silent_tail_s_) {
    if (chunks() >= streamed_tokens) return;
    Chunks& chunks = credit(0, time_s).chunks;
    ++(is_answer ? chunks.answer : chunks.reasoning);
    take_chunk(is_answer, time_s);
  }
}

/// Hidden tokens go evenly over the wait for the answer, and the others evenly over the chunks.
void Answer::spread(const OutputCount& count) {
  if (over()) take_silent_tail(count.tokens - count.hidden_tokens);
  const auto holding_tokens = [&](Chunks chunks) { return count.hidden_tokens > 0 ? chunks.answer : chunks.all(); };
  const int chunks = holding_tokens(chunks_);
  const int streamed = chunks > 0 ? count.tokens - count.hidden_tokens : 0;
  const double per_chunk = chunks > 0 ? static_cast<double>(streamed) / chunks : 0;
  recredit([&](const Credit& earlier) { return holding_tokens(earlier.chunks) * per_chunk; });
  if (request_.outcome == Outcome::ok && chunks > 0) ledger_->learn(streamed, chunks_.all());

  const double until_s = request_.first_answer_s.value_or(request_.done_s.value_or(last_progress_s()));
  const double from_s = count.hidden_tokens > 0 ? *request_.sent_s : until_s;
  if (streamed < count.tokens) ledger_->add_evenly(request_.level, {from_s, until_s}, count.tokens - streamed);
  if (count.hidden_tokens > 0) request_.hidden_tokens = count.hidden_tokens;
}

}  // namespace tokwatt::load
