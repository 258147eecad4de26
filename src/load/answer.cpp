#include "load/answer.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/format.hpp"

namespace tokwatt::load {
namespace {

constexpr std::size_t max_opening_bytes = 64 << 10;
constexpr std::size_t max_bytes_without_output = 16 * mebibyte;
constexpr int max_reserved_chunks = 1024;

/// Generous, since a server may send a token in pieces.
std::int64_t most_chunks_for(int asked_tokens) { return 2 * std::int64_t{asked_tokens} + 256; }

std::string_view trimmed(std::string_view text) {
  const auto is_blank = [](char letter) { return letter == ' ' || letter == '\n'; };
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  return text;
}

}  // namespace

Answer::Answer(Request request, TokenLedger& ledger) : ledger_(&ledger), request_(std::move(request)) {
  gap_buckets_.reserve(std::min(*request_.asked_output_tokens, max_reserved_chunks));
}

void Answer::take_body(std::string_view bytes, double time_s) {
  if (over() || said_done()) return;
  if (embeds() && !refused()) return take_embeddings(bytes, time_s);
  bytes_since_output_ += bytes.size();
  const std::string_view whole = bytes;
  while (!refused() && !bytes.empty() && !over() && !said_done()) {
    if (const std::optional<RawEvent> raw = splitter_.next(bytes)) take_raw(*raw, time_s);
  }
  if (!heard_event_) opening_ += whole.substr(0, max_opening_bytes - opening_.size());
  if (refused() && opening_.size() == max_opening_bytes) return end(time_s);
  if (bytes_since_output_ > max_bytes_without_output) {
    fail(Fault::endless, formatted("endless stream: {} MiB came without a token", max_bytes_without_output / mebibyte),
         time_s);
  }
}

void Answer::take_raw(const RawEvent& raw, double time_s) {
  const std::string_view data = trimmed(raw.data);
  if (data.empty() && !raw.is_error) return;
  heard_event_ = true;
  if (raw.is_error) return fail(Fault::in_stream, "the server reported an error: " + error_message_in(data), time_s);
  if (data == "[DONE]") {
    done_s_ = time_s;
  } else if (const std::optional<StreamEvent> event = reader_.read(data)) {
    take_event(*event, time_s);
  } else {
    fail(Fault::in_stream, reader_.fault(), time_s);
  }
}

int Answer::take_usage(const Usage& usage) {
  if (usage.input_tokens > 0) request_.input_tokens = usage.input_tokens;
  if (usage.cached_tokens) request_.cached_tokens = std::max(*usage.cached_tokens, request_.cached_tokens.value_or(0));
  // Without a total, a running count shows where its reasoning stands only until the text outgrows it.
  reasoning_beside_ = !usage.has_total() && (reasoning_beside_ || usage.reasoning_beside() > 0);
  const int tokens =
      reasoning_beside_ ? usage.completion_tokens + usage.reasoning_tokens.value_or(0) : usage.output_tokens();
  // A gateway may repeat the server's usage with the details left out.
  const bool repeats = usage_ && usage.completion_tokens == usage_->completion_tokens && tokens <= stated_tokens_ &&
                       usage.reasoning_tokens.value_or(0) == 0;
  if (tokens > 0 && !repeats) {
    usage_ = usage;
    stated_tokens_ = tokens;
  }
  return tokens;
}

void Answer::take_event(const StreamEvent& event, double time_s) {
  const int stated_before = stated_tokens_;
  const int tokens = event.usage ? take_usage(*event.usage) : 0;
  const bool usage_rose = tokens > stated_before;
  // Usage on a stream's very first output is taken for a running count, until a chunk comes without one.
  if (usage_rose && chunks() == 0 && event.open_choice) running_usage_ = true;
  if (running_usage_ && event.output && tokens == 0) {
    running_usage_ = false;
    usage_.reset();
    stated_tokens_ = 0;
  }
  finished_ = finished_ || event.finished;

  if (event.output || (running_usage_ && usage_rose && (event.open_choice || (event.finished && count_runs())))) {
    Credit& bin = credit(running_usage_ ? std::max(0.0, tokens - credited_) : ledger_->tokens_per_chunk(), time_s);
    ++(event.answer ? bin.chunks.answer : bin.chunks.reasoning);
    bin.counted += tokens;
    if (tokens > 0) series_.add(tokens);
    silent_tail_s_.clear();
    take_chunk(event.answer, time_s);
  } else if (running_usage_ && event.open_choice) {
    series_.add_silent(tokens);
  } else if (chunks() > 0 && !running_usage_ && (event.open_choice || (event.finished && !silent_tail_s_.empty()))) {
    silent_tail_s_.push_back(time_s);
  }
}

bool Answer::count_runs() const {
  return series_.meaning(chunks(), stated_tokens_, *request_.asked_output_tokens) == UsageSeries::Meaning::running;
}

void Answer::take_chunk(bool is_answer, double time_s) {
  if (chunks() == 0) {
    request_.first_token_s = time_s;
  } else {
    gap_buckets_.push_back(GapCount::bucket_of(time_s - *request_.last_token_s));
    shortest_gap_s_ = std::min(shortest_gap_s_, time_s - *request_.last_token_s);
  }
  ++(is_answer ? chunks_.answer : chunks_.reasoning);
  request_.last_token_s = time_s;
  if (is_answer && !request_.first_answer_s) request_.first_answer_s = time_s;
  bytes_since_output_ = 0;
  if (chunks() > most_chunks_for(*request_.asked_output_tokens)) {
    fail(Fault::endless,
         formatted("endless stream: {} chunks came for a limit of {} tokens", chunks(), *request_.asked_output_tokens),
         time_s);
  }
}

bool Answer::flows_evenly(double gap_s) const {
  return chunks() >= 2 && !finished_ && shortest_gap_s_ >= gap_s &&
         credited_ + 2 * credited_ / chunks() <= *request_.asked_output_tokens;
}

Answer::Credit& Answer::credit(double tokens, double time_s) {
  const std::int64_t bin = TokenLedger::bin_of(time_s);
  ledger_->add(request_.level, bin, tokens);
  credited_ += tokens;
  if (credits_.empty() || credits_.back().bin != bin) credits_.push_back({.bin = bin});
  credits_.back().tokens += tokens;
  return credits_.back();
}

void Answer::end(double time_s) {
  if (over()) return;
  if (refused()) {
    const std::string message = error_message_in(opening_);
    const std::string status = formatted("HTTP {}", request_.http_status.value_or(0));
    return fail(Fault::refused, message.empty() ? status : status + ": " + message, time_s);
  }
  if (embeds()) return end_embeddings(time_s);
  if (const std::optional<RawEvent> raw = said_done() ? std::nullopt : splitter_.finish()) take_raw(*raw, time_s);
  if (over()) return;
  if (!heard_event_) {
    return fail(Fault::no_stream,
                "the answer is not an event stream: " + (opening_.empty() ? "it is empty" : error_message_in(opening_)),
                time_s);
  }
  if (!finished_ && !said_done()) {
    return fail(Fault::in_stream, "the stream broke off, with no finish reason and no [DONE]", time_s);
  }
  request_.outcome = chunks() > 0 ? Outcome::ok : Outcome::empty;
  request_.done_s = done_s_.value_or(time_s);
}

void Answer::fail(Fault fault, std::string message, double time_s) {
  if (over()) return;
  // What becomes of the connection matters no more once the server has said its last word.
  const bool lost_touch = fault == Fault::connection || fault == Fault::stalled;
  if (lost_touch && (said_done() || (request_.http_status && refused()))) return end(time_s);
  fault_ = fault;
  request_.outcome = Outcome::failed;
  request_.error = std::move(message);
  request_.done_s = time_s;
}

void Answer::fail_as_stalled(double time_s) {
  const char* what = !request_.http_status ? "the server hung: no answer came" : "the stream stalled: no token came";
  fail(Fault::stalled, formatted("{} for {:.3g} s, so the request timed out", what, time_s - last_progress_s()),
       time_s);
}

void Answer::close() {
  if (usage_) settle_tokens();
  request_.chunks = chunks();
  std::sort(gap_buckets_.begin(), gap_buckets_.end());
  std::vector<GapCount> gaps;
  for (const std::uint16_t bucket : gap_buckets_) {
    if (gaps.empty() || gaps.back().bucket != bucket) gaps.push_back({bucket, 0});
    ++gaps.back().count;
  }
  request_.gaps = Gaps::of(gaps);
}

}  // namespace tokwatt::load
