#include <cmath>

#include "fuzz.hpp"
#include "load/answer.hpp"

namespace tokwatt {
namespace {

Request read_in_pieces(std::string_view body, std::size_t piece_bytes, int asked_tokens = 8) {
  load::TokenLedger ledger;
  load::Answer answer({.sent_s = 0, .asked_output_tokens = asked_tokens}, ledger);
  answer.take_status(200);
  for (std::size_t at = 0; at < body.size(); at += piece_bytes) answer.take_body(body.substr(at, piece_bytes), 1);
  answer.end(2);
  answer.close();
  std::vector<TokenBin> bins;
  ledger.move_into(bins);
  double credited = 0;
  for (const TokenBin& bin : bins) credited += bin.tokens;
  require(std::isfinite(credited));
  const Request& request = answer.request();
  if (request.output_tokens) require(std::abs(credited - *request.output_tokens) < 1e-3);
  return request;
}

/// The shortcut for events that repeat must give what a reader with no memory gives.
void check_shortcut(std::string_view body) {
  load::EventSplitter splitter;
  load::EventReader reader;
  while (const std::optional<load::RawEvent> raw = splitter.next(body)) {
    require(reader.read(raw->data) == load::EventReader().read(raw->data));
  }
}

}  // namespace

void fuzz(std::string_view input) {
  const Request whole = read_in_pieces(input, input.size());
  const Request split = read_in_pieces(input, 1 + input.size() % 7);
  require(whole.outcome == split.outcome && whole.chunks == split.chunks && whole.output_tokens == split.output_tokens);
  check_shortcut(input);
  require(read_in_pieces(input, input.size(), 0).chunks == 0);  // as embeddings
}

}  // namespace tokwatt
