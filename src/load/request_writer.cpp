#include "load/request_writer.hpp"

#include "base/json.hpp"

namespace tokwatt::load {
namespace {

/// The members that every request has, in an object that is left open.
std::string opening_of(const Workload& workload, bool ignore_eos) {
  Json body = {{"model", workload.model}};
  if (workload.api != Api::embeddings) {
    body["stream"] = true;
    body["stream_options"] = {{"include_usage", true}};
    if (workload.running_usage) body["stream_options"]["continuous_usage_stats"] = true;
    if (ignore_eos) body["ignore_eos"] = true;
  }
  body.merge_patch(parse_json(workload.extra_body_json, "--extra-body"));
  std::string opening = json_text(body, -1);
  opening.pop_back();
  return opening;
}

/// Adds a file's own JSON, with `tag` at each place that is marked for one.
void append_tagged(std::string& json, std::string_view marked, std::string_view tag) {
  json.reserve(json.size() + marked.size() + tag.size() + 32);
  if (const std::size_t at = marked.find(workload::tag_as_part); at != std::string_view::npos) {
    json += marked.substr(0, at);
    if (!tag.empty()) json.append(R"({"type":"text","text":")").append(tag).append(R"("},)");
    marked.remove_prefix(at + 1);
  }
  for (std::size_t at = 0; (at = marked.find(workload::tag_in_text)) != std::string_view::npos;) {
    json.append(marked.substr(0, at)).append(tag);
    marked.remove_prefix(at + 1);
  }
  json += marked;
}

bool has_own_json(const TurnContent& turn) { return turn.source != nullptr && !turn.source->json.empty(); }

void append_messages(std::string& json, const TurnContent& turn) {
  if (has_own_json(turn)) return append_tagged(json, turn.source->json, turn.text);
  if (turn.image_urls.empty()) {
    json.append(R"({"role":"user","content":")").append(turn.text).append(R"("})");
    return;
  }
  // The words come first, so that a shared prefix stays one.
  json.append(R"({"role":"user","content":[{"type":"text","text":")").append(turn.text).append(R"("})");
  for (const std::string& url : turn.image_urls)
    json.append(R"(,{"type":"image_url","image_url":{"url":")").append(url).append(R"("}})");
  json += "]}";
}

}  // namespace

RequestWriter::RequestWriter(const Endpoint& endpoint, const Workload& workload)
    : api_(workload.api),
      route_(endpoint.route.value_or(route_of(api_))),
      common_(endpoint.post(route_, opening_of(workload, workload.ignore_eos))),
      opening_without_ignore_eos_(opening_of(workload, false)),
      limit_name_(workload.max_completion_tokens ? R"(,"max_completion_tokens":)" : R"(,"max_tokens":)") {}

History RequestWriter::begin(TurnContent turn) const {
  History history{.is_value = api_ != Api::chat && has_own_json(turn), .source = turn.source};
  if (api_ == Api::chat || history.is_value) {
    history.json.reserve(turn.text.size() + 64);
    append_messages(history.json, turn);
  } else {
    history.json = std::move(turn.text);
  }
  return history;
}

void RequestWriter::add_turn(History& history, std::string_view answer, TurnContent turn) const {
  if (turn.holds_history || history.is_value || (api_ != Api::chat && has_own_json(turn))) {
    history = begin(std::move(turn));
    return;
  }
  if (turn.source != nullptr) history.source = turn.source;
  const std::string quoted = json_text(Json(answer), -1);
  if (api_ == Api::chat) {
    history.json.append(R"(,{"role":"assistant","content":)").append(quoted).append("},");
    return append_messages(history.json, turn);
  }
  history.json.append(quoted, 1, quoted.size() - 2).append(turn.source != nullptr ? R"(\n\n)" : "").append(turn.text);
}

net::HttpRequest RequestWriter::write(const History& history, int max_tokens) const {
  net::HttpRequest request = common_;
  std::string& body = request.body;
  if (history.source != nullptr) {
    if (history.source->constrained) body = opening_without_ignore_eos_;
    body += history.source->fields;
  }
  body.reserve(body.size() + history.json.size() + 64);
  if (api_ != Api::embeddings) body.append(limit_name_).append(std::to_string(max_tokens));
  if (api_ == Api::chat) {
    body.append(R"(,"messages":[)").append(history.json).append("]}");
    return request;
  }
  const char* quote = history.is_value ? "" : "\"";
  body.append(api_ == Api::embeddings ? R"(,"input":)" : R"(,"prompt":)");
  body.append(quote).append(history.json).append(quote).append("}");
  return request;
}

}  // namespace tokwatt::load
