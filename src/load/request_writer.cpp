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

net::HttpRequest RequestWriter::write(std::string_view text, int max_tokens,
                                      const workload::DatasetPrompt* source) const {
  net::HttpRequest request = common_;
  std::string& body = request.body;
  body.reserve(body.size() + text.size() + 128);
  body += std::to_string(max_tokens);
  if (api_ == Api::completions) {
    body.append(R"(,"prompt":")").append(text).append(R"("})");
    return request;
  }
  body.append(R"(,"messages":[{"role":")").append(source != nullptr ? source->role : "user");
  body.append(R"(","content":")").append(text).append(R"("})");
  if (source != nullptr) body += source->messages;
  body += "]}";
  return request;
}

}  // namespace tokwatt::load
