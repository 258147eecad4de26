#include "simulator/api_server.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/json.hpp"

namespace tokwatt::simulator {
namespace {

void reply(net::ResponseStream& response, int status, std::string_view type, std::string_view body) {
  response.start(status, type);
  response.write(body);
  response.end();
}

void reply(net::ResponseStream& response, int status, const Json& body) {
  reply(response, status, "application/json", json_text(body, -1));
}

void refuse(net::ResponseStream& response, int status, const std::string& message) {
  reply(response, status, {{"error", {{"message", message}, {"code", status}}}});
}

/// Of a text, a list of token ids, or a list of messages and their parts.
int count_tokens(const Json& prompt) {
  if (prompt.is_number()) return 1;
  int tokens = 0;
  if (prompt.is_string()) {
    bool in_word = false;
    for (const char letter : prompt.get_ref<const std::string&>()) {
      const bool was_in_word = std::exchange(in_word, letter != ' ' && letter != '\n');
      tokens += in_word && !was_in_word;
    }
  } else if (prompt.is_array()) {
    for (const Json& part : prompt) tokens += count_tokens(part);
  } else if (prompt.is_object()) {
    for (const char* key : {"content", "text"}) tokens += prompt.contains(key) ? count_tokens(prompt[key]) : 0;
  }
  return tokens;
}

Json field(const Json& object, const char* key, const Json& fallback = nullptr) {
  return object.is_object() && object.contains(key) && !object[key].is_null() ? object[key] : fallback;
}

std::string opening(const char* object) {
  return formatted(R"({{"id":"simulated","object":"{}","created":0,"model":"{}")", object, model_name);
}

std::string event_opening(bool chat) { return "data: " + opening(chat ? "chat.completion.chunk" : "text_completion"); }

std::string token_event(bool chat, const char* finish_reason) {
  return formatted("{},\"choices\":[{{\"index\":0,{},\"finish_reason\":{}}}]}}\n\n", event_opening(chat),
                   chat ? R"("delta":{"content":" tok"})" : R"("text":" tok")", finish_reason);
}

}  // namespace

ApiServer::ApiServer(const EngineSpec& spec, Gpu& gpu, const Clock& clock, Timer at)
    : engine_(spec, gpu), gpu_(&gpu), clock_(&clock), at_(std::move(at)) {}

void ApiServer::handle(const net::HttpRequest& request, const std::shared_ptr<net::ResponseStream>& response) {
  const std::string route = request.method + " " + request.target.substr(0, request.target.find('?'));
  const int max_model_len = engine_.spec().max_model_len;
  try {
    if (route == "POST /v1/completions" || route == "POST /v1/chat/completions") {
      accept(request.body, route == "POST /v1/chat/completions", response);
    } else if (route == "POST /tokenize") {
      const Json body = parse_json(request.body, "the request");
      const int count = engine_.spec().tokens_per_word * count_tokens(field(body, "prompt", field(body, "messages")));
      reply(*response, 200, {{"count", count}, {"max_model_len", max_model_len}, {"tokens", std::vector<int>(count)}});
    } else if (route == "GET /v1/models") {
      const Json model = {{"id", model_name}, {"object", "model"}, {"max_model_len", max_model_len}};
      reply(*response, 200, {{"object", "list"}, {"data", Json::array({model})}});
    } else if (route == "GET /version" || route == "GET /health") {
      reply(*response, 200, {{"version", "simulated"}});
    } else if (route == "GET /metrics") {
      reply(*response, 200, "text/plain", metrics());
    } else {
      refuse(*response, 404, "the simulated server has no route " + printable(route));
    }
  } catch (const InputError& error) {
    refuse(*response, 400, error.what());
  }
}

void ApiServer::accept(const std::string& body, bool chat, const std::shared_ptr<net::ResponseStream>& response) {
  const Json request = parse_json(body, "the request");
  const int input_tokens = engine_.spec().tokens_per_word * count_tokens(field(request, chat ? "messages" : "prompt"));
  const Json limit = field(request, "max_completion_tokens", field(request, "max_tokens", 16));
  if (input_tokens == 0) throw InputError("the prompt is empty.");
  if (!limit.is_number_integer() || limit < 1) throw InputError("max_tokens must be a positive whole number.");
  if (limit > engine_.spec().max_model_len - input_tokens) {
    throw InputError(formatted("this model's maximum context length is {} tokens, but {} + {} were asked for.",
                               engine_.spec().max_model_len, input_tokens, limit.dump()));
  }
  const Answer answer{.job = {.id = jobs_++, .input_tokens = input_tokens, .output_tokens = limit.get<int>()},
                      .response = response,
                      .chat = chat,
                      .streamed = field(request, "stream") == true,
                      .with_usage = field(field(request, "stream_options"), "include_usage") == true};
  waiting_.emplace(answer.job.id, answer);
  engine_.submit(answer.job);
  response->start(200, answer.streamed ? "text/event-stream" : "application/json");
  if (std::exchange(stepping_, true)) return;
  gpu_->idle_until(clock_->now_s());
  begin_step();
}

void ApiServer::begin_step() {
  while (!waiting_.empty() && !waiting_.begin()->second.response->open()) {
    engine_.cancel(waiting_.begin()->first);
    waiting_.erase(waiting_.begin());
  }
  stepping_ = !engine_.idle();
  if (!stepping_) return;
  if (const std::optional<Hang> hang = std::exchange(hang_, std::nullopt); hang && hang->until_s > gpu_->now_s()) {
    const double seconds = hang->until_s - gpu_->now_s();
    gpu_->run({seconds, seconds * hang->spinning_w});
    return at_(gpu_->now_s(), [this] { begin_step(); });
  }
  const Step& step = engine_.step();
  at_(step.end_s, [this, &step] { end_step(step); });
}

void ApiServer::end_step(const Step& step) {
  static const std::string completion_token = token_event(false, "null");
  static const std::string chat_token = token_event(true, "null");
  for (const Job& job : step.started) running_.push_back(std::move(waiting_.extract(job.id).mapped()));
  count(step);
  for (Answer& answer : running_) {
    if (++answer.sent_tokens == answer.job.output_tokens) {
      finish(answer);
      answer.response.reset();
    } else if (!answer.response->open()) {
      engine_.cancel(answer.job.id);
      answer.response.reset();
    } else if (answer.streamed) {
      answer.response->write(answer.chat ? chat_token : completion_token);
    }
  }
  std::erase_if(running_, [](const Answer& answer) { return !answer.response; });
  begin_step();
}

void ApiServer::count(const Step& step) {
  const bool at_end = engine_.spec().counts_at_end;
  for (const Job& job : at_end ? step.finished : step.started) {
    prompt_tokens_ += job.input_tokens;
    if (at_end) generated_tokens_ += job.output_tokens;
  }
  if (!at_end) generated_tokens_ += step.tokens;
}

void ApiServer::finish(const Answer& answer) {
  const Job& job = answer.job;
  const std::string usage = formatted(R"("usage":{{"prompt_tokens":{},"completion_tokens":{},"total_tokens":{}}})",
                                      job.input_tokens, job.output_tokens, job.input_tokens + job.output_tokens);
  std::string ending;
  if (answer.streamed) {
    ending = token_event(answer.chat, R"("length")");
    if (answer.with_usage) ending += formatted("{},\"choices\":[],{}}}\n\n", event_opening(answer.chat), usage);
    ending += "data: [DONE]\n\n";
  } else {
    const std::string text = joined(std::vector<std::string>(job.output_tokens, " tok"), "");
    const std::string choice = answer.chat ? formatted(R"("message":{{"role":"assistant","content":"{}"}})", text)
                                           : formatted(R"("text":"{}")", text);
    ending = formatted(R"({},"choices":[{{"index":0,{},"finish_reason":"length"}}],{}}})",
                       opening(answer.chat ? "chat.completion" : "text_completion"), choice, usage);
  }
  answer.response->write(ending);
  answer.response->end();
}

std::string ApiServer::metrics() const {
  return formatted(
      "vllm:num_requests_running {}\nvllm:num_requests_waiting {}\n"
      "vllm:prompt_tokens_total {}\nvllm:generation_tokens_total {}\n",
      running_.size(), waiting_.size(), prompt_tokens_, generated_tokens_);
}

}  // namespace tokwatt::simulator
