#include "load/test_request.hpp"

#include "base/format.hpp"

namespace tokwatt::load {
namespace {

constexpr double poll_s = 0.002;
constexpr double longest_overrun_s = 10;

struct Listener final : net::ResponseHandler {
  Listener(Request request, TokenLedger& ledger) : answer(std::move(request), ledger) {}

  void on_status(int status) override { answer.take_status(status); }
  void on_body(std::string_view bytes, double time_s) override { answer.take_body(bytes, time_s); }
  void on_end(double time_s) override { answer.end(time_s); }
  void on_failure(const net::Failure& failure, double time_s) override {
    answer.fail(Answer::Fault::connection, failure.message, time_s);
  }

  Answer answer;
};

}  // namespace

TestRequest send_test_request(net::Transport& transport, net::HttpRequest request, int max_tokens, double patience_s) {
  TokenLedger ledger;
  Listener listener({.sent_s = transport.now_s(), .asked_output_tokens = max_tokens}, ledger);
  Answer& answer = listener.answer;
  const net::ExchangeId exchange = transport.send(std::move(request), listener);
  while (!answer.over()) {
    const bool had_said_done = answer.said_done();
    transport.sleep_until(transport.now_s() + poll_s);
    const double now_s = transport.now_s();
    if (had_said_done) answer.end(now_s);
    if (now_s - answer.last_progress_s() >= patience_s) answer.fail_as_stalled(now_s);
    // A slow endless stream would take minutes to reach the answer's own limit on chunks.
    if (answer.chunks() > 2 * max_tokens && now_s - *answer.request().first_token_s >= longest_overrun_s) {
      answer.fail(Answer::Fault::endless,
                  formatted("endless stream: {} chunks came for a limit of {} tokens", answer.chunks(), max_tokens),
                  now_s);
    }
  }
  transport.cancel(exchange);
  answer.close();
  return {std::move(answer.request()), answer.fault()};
}

}  // namespace tokwatt::load
