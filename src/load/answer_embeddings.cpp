#include <algorithm>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/json.hpp"
#include "base/json_node.hpp"
#include "load/answer.hpp"

// Embeddings come as one JSON document, of which only the usage matters.
namespace tokwatt::load {
namespace {

constexpr std::size_t max_embeddings_bytes = 256 * mebibyte;
constexpr std::size_t max_quoted_bytes = 64 << 10;
constexpr double max_embedded_tokens = 5e8;

/// The document with each list of numbers cut down to [0]. Reading them would be nearly all of the client's work.
std::string without_vectors(std::string_view json) {
  std::string rest;
  for (std::size_t open = 0; (open = json.find('[')) != std::string_view::npos;) {
    rest += json.substr(0, open + 1);
    json.remove_prefix(open + 1);
    const std::size_t first = json.find_first_not_of(" \t\r\n");
    if (first == std::string_view::npos || std::string_view("-0123456789").find(json[first]) == std::string_view::npos)
      continue;
    const std::string_view up_to_text = json.substr(0, json.find('"'));
    const std::size_t close = up_to_text.rfind(']');
    const bool is_vector = close != std::string_view::npos && close == up_to_text.find(']');
    rest += is_vector ? "0" : up_to_text;
    json.remove_prefix(is_vector ? close : up_to_text.size());
  }
  return rest.append(json);
}

Json embeddings_in(std::string_view body) {
  try {
    return parse_json(without_vectors(body), "the answer");
  } catch (const InputError&) {
    return {};
  }
}

std::optional<int> embedded_tokens(const JsonNode& count) {
  const std::optional<double> tokens = count.number();
  if (!tokens || *tokens < 0 || *tokens > max_embedded_tokens) return std::nullopt;
  return static_cast<int>(*tokens);
}

}  // namespace

void Answer::take_embeddings(std::string_view bytes, double time_s) {
  opening_ += bytes;
  if (opening_.size() <= max_embeddings_bytes) return;
  fail(Fault::endless, formatted("endless answer: it passed {} MiB", max_embeddings_bytes / mebibyte), time_s);
}

void Answer::end_embeddings(double time_s) {
  const Json document = embeddings_in(opening_);
  const JsonNode reply(document);
  const std::vector<JsonNode> data = reply["data"].children();
  const auto holds_vector = [](const JsonNode& item) {
    const JsonNode vector = item["embedding"];
    return vector.is_list() ? !vector.json()->empty() : !vector.text().empty();
  };
  if (!reply["data"].is_list() || !std::ranges::all_of(data, holds_vector)) {
    const std::string said = opening_.empty() ? "it is empty" : error_message_in(opening_.substr(0, max_quoted_bytes));
    return fail(Fault::no_stream, "the answer is not a list of embeddings: " + said, time_s);
  }
  const JsonNode usage = reply["usage"];
  for (const char* name : {"total_tokens", "input_tokens", "prompt_tokens"}) {
    if (const std::optional<int> tokens = embedded_tokens(usage[name]); tokens > 0) request_.input_tokens = *tokens;
  }
  if (const std::optional<int> cached = embedded_tokens(usage["prompt_tokens_details"]["cached_tokens"]))
    request_.cached_tokens = *cached;
  request_.output_tokens = 0;
  request_.outcome = data.empty() ? Outcome::empty : Outcome::ok;
  request_.done_s = time_s;
}

}  // namespace tokwatt::load
