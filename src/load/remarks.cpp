#include "load/remarks.hpp"

#include <cstdlib>

namespace tokwatt::load {

std::vector<Remark> remarks_on(const Request& request, bool counted_each_chunk, Certainty certainty,
                               const Workload& workload) {
  if (request.outcome != Outcome::ok) return {};
  if (request.asked_output_tokens == 0 && !request.input_tokens)
    return {{"input_uncounted", "The server sent embeddings without usage, so there are no figures per input token."}};
  if (!request.output_tokens) {
    return {{"no_usage",
             "The server sent answers without usage, so their tokens are counted as chunks. If a chunk holds several "
             "tokens, throughput is too low here and J/token too high."}};
  }
  std::vector<Remark> remarks;
  const int tokens = *request.output_tokens;
  const int streamed = tokens - request.hidden_tokens.value_or(0);
  // A stop token or a character split over two tokens makes a small difference on any server.
  if (!counted_each_chunk && std::abs(streamed - *request.chunks) > 2 + streamed / 20) {
    remarks.push_back({"tokens_spread",
                       "Chunks did not hold one token each, so each answer's usage is spread evenly over its chunks' "
                       "times, and ITL is per chunk. If the server hides reasoning and does not say how much, TPOT is "
                       "too low. On vLLM and SGLang, --running-usage places tokens exactly."});
  }
  if (request.hidden_tokens) {
    remarks.push_back(
        {"reasoning_hidden",
         "The server counted tokens before its answer that it did not stream one by one, as when it hides "
         "its reasoning. They count as output, TTFT includes the wait for them, and TPOT is that of the answer after "
         "them."});
  }
  if (certainty == Certainty::reasoning_by_chunks) {
    remarks.push_back(
        {"reasoning_from_chunks",
         "The server's usage leaves out the reasoning that it streamed, so that is counted by its chunks."});
  }
  if (certainty == Certainty::unclear) {
    remarks.push_back({"usage_unclear",
                       "The server's usage can be read in two ways, so throughput and J/token may be far off. Compare "
                       "the output tokens with the server's own log."});
  }
  if (tokens > *request.asked_output_tokens) {
    remarks.push_back({"output_above_limit", "The server's usage counts more output tokens than a request allowed."});
  }
  if (tokens < *request.asked_output_tokens && workload.holds_answers_to_length()) {
    remarks.push_back({"output_below_length",
                       "Answers ended before the length asked for: the server does not honour ignore_eos, or its "
                       "context is full. The figures are for the lengths that it gave."});
  }
  return remarks;
}

}  // namespace tokwatt::load
