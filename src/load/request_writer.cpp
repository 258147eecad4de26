#include "load/request_writer.hpp"

#include "base/json.hpp"

namespace tokwatt::load {

RequestWriter::RequestWriter(const Endpoint& endpoint, const Workload& workload)
    : api_(workload.api),
      route_(endpoint.route.value_or(api_ == Api::chat ? "/v1/chat/completions" : "/v1/completions")) {
  Json body = {{"model", workload.model}, {"stream", true}, {"stream_options", {{"include_usage", true}}}};
  if (workload.running_usage) body["stream_options"]["continuous_usage_stats"] = true;
  if (workload.ignore_eos) body["ignore_eos"] = true;
  body.merge_patch(parse_json(workload.extra_body_json, "--extra-body"));
  std::string opening = json_text(body, -1);
  opening.back() = ',';
  opening += workload.max_completion_tokens ? R"("max_completion_tokens":)" : R"("max_tokens":)";
  common_ = endpoint.post(route_, std::move(opening));
}

History RequestWriter::begin(std::string text, const workload::DatasetPrompt* source) const {
  if (api_ == Api::completions) return {std::move(text)};
  History history;
  history.json.reserve(text.size() + 64);
  history.json.append(R"({"role":")").append(source != nullptr ? source->role : "user");
  history.json.append(R"(","content":")").append(text).append(R"("})");
  if (source != nullptr) history.json += source->messages;
  return history;
}

void RequestWriter::add_turn(History& history, std::string_view answer, std::string_view text) const {
  const std::string quoted = json_text(Json(answer), -1);
  if (api_ == Api::completions) {
    history.json.append(quoted, 1, quoted.size() - 2).append(text);
    return;
  }
  history.json.append(R"(,{"role":"assistant","content":)").append(quoted);
  history.json.append(R"(},{"role":"user","content":")").append(text).append(R"("})");
}

net::HttpRequest RequestWriter::write(const History& history, int max_tokens) const {
  net::HttpRequest request = common_;
  std::string& body = request.body;
  body.reserve(body.size() + history.json.size() + 64);
  body += std::to_string(max_tokens);
  const bool chat = api_ == Api::chat;
  body.append(chat ? R"(,"messages":[)" : R"(,"prompt":")").append(history.json).append(chat ? "]}" : R"("})");
  return request;
}

}  // namespace tokwatt::load
