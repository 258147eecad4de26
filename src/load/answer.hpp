#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "load/event_reader.hpp"
#include "load/event_splitter.hpp"
#include "load/token_ledger.hpp"
#include "load/usage_series.hpp"
#include "recording/types.hpp"

namespace tokwatt::load {

/// Turns one response into its request's record, and credits its tokens to the moments that they came.
class Answer {
 public:
  enum class Fault { none, refused, no_stream, in_stream, endless, stalled, connection };

  /// `request` has been sent, and names its level and the output asked for. One that asks for none is for embeddings.
  Answer(Request request, TokenLedger& ledger);

  void take_status(int status) { request_.http_status = status; }
  void take_body(std::string_view bytes, double time_s);
  /// The response is over, or has said [DONE] and is no longer waited for.
  void end(double time_s);
  void fail(Fault fault, std::string message, double time_s);
  void fail_as_stalled(double time_s);

  [[nodiscard]] bool said_done() const { return done_s_.has_value(); }
  [[nodiscard]] bool over() const { return request_.done_s.has_value(); }
  [[nodiscard]] Fault fault() const { return fault_; }
  [[nodiscard]] int chunks() const { return chunks_.all(); }
  [[nodiscard]] double last_progress_s() const { return request_.last_token_s.value_or(*request_.sent_s); }
  /// Whether its next chunk is likely to come alone, `gap_s` or more from its neighbours, and not to be the last.
  [[nodiscard]] bool flows_evenly(double gap_s) const;
  /// Once closed: whether the server counted tokens in each chunk, so that none had to be spread.
  [[nodiscard]] bool counted_each_chunk() const { return counted_each_chunk_; }
  [[nodiscard]] Certainty certainty() const { return certainty_; }

  /// For an answer that its conversation's next turn sends back.
  void keep_text() { reader_.keep_text(); }
  [[nodiscard]] std::string_view text() const { return reader_.kept_text(); }

  /// The `error` in it is the server's own text, with nothing blanked out.
  Request& request() { return request_; }
  /// Completes the record; an answer that is not over stays unfinished.
  void close();

 private:
  /// What came in one bin, and what it was credited with before the answer's count was known.
  struct Credit {
    std::int64_t bin = 0;
    Chunks chunks;
    std::int64_t counted = 0;  ///< the sum of the counts beside those chunks
    double tokens = 0;
  };

  [[nodiscard]] bool refused() const { return request_.http_status.value_or(0) / 100 != 2; }
  [[nodiscard]] bool embeds() const { return request_.asked_output_tokens == 0; }
  void take_embeddings(std::string_view bytes, double time_s);
  void end_embeddings(double time_s);
  void take_raw(const RawEvent& raw, double time_s);
  void take_event(const StreamEvent& event, double time_s);
  /// Returns the output tokens that it states.
  int take_usage(const Usage& usage);
  [[nodiscard]] bool count_runs() const;
  void take_chunk(bool is_answer, double time_s);
  Credit& credit(double tokens, double time_s);
  void take_silent_tail(int streamed_tokens);
  void settle_tokens();
  void settle_running_count(OutputCount count);
  void settle_per_chunk(int tokens);
  void spread(const OutputCount& count);
  /// Gives each bin what `due` says, in place of what it was credited with.
  void recredit(const auto& due);

  TokenLedger* ledger_;
  Chunks chunks_;
  double credited_ = 0;
  double shortest_gap_s_ = HUGE_VAL;
  std::size_t bytes_since_output_ = 0;
  bool heard_event_ = false;
  bool finished_ = false;
  bool running_usage_ = false;  ///< as far as the stream has shown yet
  bool reasoning_beside_ = false;
  bool counted_each_chunk_ = false;
  Certainty certainty_ = Certainty::stated;
  std::optional<Usage> usage_;  ///< the last that counted any output
  int stated_tokens_ = 0;
  UsageSeries series_;
  Fault fault_ = Fault::none;
  std::optional<double> done_s_;
  std::vector<Credit> credits_;
  std::vector<std::uint16_t> gap_buckets_;
  std::vector<double> silent_tail_s_;  ///< when each event without text came, since the last with some
  EventSplitter splitter_;
  EventReader reader_;
  Request request_;
  std::string opening_;  ///< the body until its first event, for the message if none comes; or all of embeddings
};

}  // namespace tokwatt::load
