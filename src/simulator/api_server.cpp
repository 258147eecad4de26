#include "simulator/api_server.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/json.hpp"
#include "simulator/tokens.hpp"
#include "stats/random.hpp"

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
  const char* type = status == 404 ? "NotFoundError" : "BadRequestError";
  reply(response, status, {{"error", {{"message", message}, {"type", type}, {"code", status}}}});
}

/// Null if it is absent. A reference, as a prompt can be long.
const Json& field(const Json& object, const char* key) {
  static const Json absent;
  const auto found = object.find(key);
  return found == object.end() ? absent : *found;
}

Tokens prompt_of(const Json& request, bool chat, const EngineSpec& spec) {
  Tokens tokens(spec.tokens_per_word);
  if (chat) tokens.add_as_json(field(request, "tools"));
  tokens.add(field(request, chat ? "messages" : "prompt"));
  return tokens;
}

double output_limit(const Json& request) {
  for (const char* key : {"max_completion_tokens", "max_tokens"}) {
    const Json& limit = field(request, key);
    if (limit.is_null()) continue;
    if (!limit.is_number_integer() || limit < 1) throw InputError("max_tokens must be a positive whole number.");
    return limit.get<double>();
  }
  return 16;
}

/// In vLLM's words, by which clients know this refusal from others.
void check_length(int input_tokens, double output_tokens, const EngineSpec& spec) {
  if (input_tokens == 0) throw InputError("the prompt is empty.");
  if (input_tokens + output_tokens <= spec.context_tokens()) return;
  throw InputError(formatted(
      "This model's maximum context length is {} tokens. However, you requested {:.0f} output tokens and your prompt "
      "contains {} input tokens, for a total of {:.0f} tokens. Please reduce the length of the input prompt or the "
      "number of requested output tokens.",
      spec.context_tokens(), output_tokens, input_tokens, input_tokens + output_tokens));
}

std::vector<Tokens> embedding_inputs(const Json& input, const EngineSpec& spec) {
  std::vector<Tokens> inputs;
  const auto add = [&](const Json& one) {
    inputs.emplace_back(spec.tokens_per_word).add(one);
    check_length(inputs.back().count(), 0, spec);
  };
  if (input.is_array() && !input.empty() && !input.front().is_number()) {
    std::for_each(input.begin(), input.end(), add);
  } else {
    add(input);
  }
  return inputs;
}

}  // namespace

ApiServer::ApiServer(const EngineSpec& spec, Gpu& gpu, const Clock& clock, Timer at)
    : engine_(spec, gpu), gpu_(&gpu), clock_(&clock), at_(std::move(at)) {}

void ApiServer::handle(const net::HttpRequest& request, const std::shared_ptr<net::ResponseStream>& response) {
  const std::string route = request.method + " " + request.target.substr(0, request.target.find('?'));
  const int max_model_len = engine_.spec().context_tokens();
  try {
    if (route == "POST /v1/completions" || route == "POST /v1/chat/completions") {
      accept(parse_json(request.body, "the request"), route == "POST /v1/chat/completions", response);
    } else if (route == "POST /v1/embeddings") {
      accept_embeddings(parse_json(request.body, "the request"), response);
    } else if (route == "POST /tokenize") {
      const Json body = parse_json(request.body, "the request");
      const int count = prompt_of(body, field(body, "prompt").is_null(), engine_.spec()).count();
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

void ApiServer::accept(const Json& request, bool chat, const std::shared_ptr<net::ResponseStream>& response) {
  Tokens tokens = prompt_of(request, chat, engine_.spec());
  const double limit = output_limit(request);
  check_length(tokens.count(), limit, engine_.spec());
  const Job job{.id = jobs_++, .input_tokens = tokens.count(), .output_tokens = static_cast<int>(limit)};
  const AnswerForm form{.seed = stats::mix_seed(tokens.hash(), job.id),
                        .chat = chat,
                        .streamed = field(request, "stream") == true,
                        .with_usage = field(field(request, "stream_options"), "include_usage") == true,
                        .with_cached_tokens = engine_.spec().reports_cached_tokens};
  tokens.add_answer(form.seed, job.output_tokens);
  waiting_.emplace(job.id, Answer{.job = job, .response = response, .form = form});
  engine_.submit(job, tokens.content());
  response->start(200, form.streamed ? "text/event-stream" : "application/json");
  wake();
}

void ApiServer::accept_embeddings(const Json& request, const std::shared_ptr<net::ResponseStream>& response) {
  const Json& format = field(request, "encoding_format");
  if (!format.is_null() && format != "float" && format != "base64") {
    throw InputError("encoding_format must be float or base64.");
  }
  std::vector<std::uint64_t> hashes;
  std::int64_t prompt_tokens = 0;
  for (const Tokens& input : embedding_inputs(field(request, "input"), engine_.spec())) {
    const Job job{.id = jobs_++, .input_tokens = input.count()};
    waiting_.emplace(job.id, Answer{.job = job, .response = response});
    engine_.submit(job, input.content());
    hashes.push_back(input.hash());
    prompt_tokens += input.count();
  }
  waiting_.rbegin()->second.embeddings = embeddings_body(hashes, prompt_tokens, format == "base64");
  wake();
}

void ApiServer::wake() {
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
  follow_schedule(step);
  count(step);
  for (Answer& answer : running_) {
    if (++answer.sent_tokens >= answer.job.output_tokens) {
      finish(answer);
      answer.response.reset();
    } else if (!answer.response->open()) {
      engine_.cancel(answer.job.id);
      answer.response.reset();
    } else if (answer.form.streamed) {
      answer.response->write(token_events_.of(answer.form, answer.sent_tokens - 1));
    }
  }
  std::erase_if(running_, [](const Answer& answer) { return !answer.response; });
  begin_step();
}

void ApiServer::follow_schedule(const Step& step) {
  for (const Job& job : step.preempted) {
    const auto answer = std::ranges::find(running_, job.id, [](const Answer& one) { return one.job.id; });
    waiting_.emplace(job.id, std::move(*answer));
    running_.erase(answer);
  }
  for (const std::vector<Job>* jobs : {&step.resumed, &step.started}) {
    for (const Job& job : *jobs) running_.emplace_back(std::move(waiting_.extract(job.id).mapped())).job = job;
  }
}

void ApiServer::count(const Step& step) {
  const bool at_end = engine_.spec().counts_at_end;
  for (const Job& job : at_end ? step.finished : step.started) {
    counters_.prompt_tokens += job.input_tokens;
    if (engine_.spec().prefix_caching) counters_.cache_queries += job.input_tokens;
    counters_.cache_hits += job.cached_tokens;
    if (at_end) counters_.generated_tokens += job.output_tokens;
  }
  for (const Job& job : step.finished) {
    counters_.prompts.add(job.input_tokens);
    counters_.answers.add(job.output_tokens);
  }
  if (!at_end) counters_.generated_tokens += step.tokens;
  counters_.preemptions += std::ssize(step.preempted);
}

void ApiServer::finish(const Answer& answer) {
  if (answer.job.output_tokens > 0) {
    answer.response->write(answer_ending(answer.form, answer.job));
    answer.response->end();
  } else if (!answer.embeddings.empty()) {
    reply(*answer.response, 200, "application/json", answer.embeddings);
  }
}

std::string ApiServer::metrics() const {
  return formatted(
      "tokwatt_simulated_server 1\n"
      "vllm:num_requests_running {}\nvllm:num_requests_waiting {}\nvllm:kv_cache_usage_perc {}\n"
      "vllm:prompt_tokens_total {}\nvllm:generation_tokens_total {}\nvllm:num_preemptions_total {}\n"
      "vllm:prefix_cache_queries_total {}\nvllm:prefix_cache_hits_total {}\nvllm:request_success_total {}\n{}{}",
      running_.size(), waiting_.size(), engine_.kv_usage(), counters_.prompt_tokens, counters_.generated_tokens,
      counters_.preemptions, counters_.cache_queries, counters_.cache_hits, counters_.answers.count(),
      counters_.prompts.page("vllm:request_prompt_tokens"), counters_.answers.page("vllm:request_generation_tokens"));
}

}  // namespace tokwatt::simulator
