#include "load/server_facts.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/json.hpp"
#include "load/event_reader.hpp"
#include "net/fetch.hpp"

namespace tokwatt::load {
namespace {

constexpr double listing_timeout_s = 10;
constexpr double optional_route_timeout_s = 3;
constexpr std::size_t max_reply_bytes = 32 * mebibyte;

struct Engine {
  std::string_view owner;  ///< `owned_by` in its list of models
  const char* name;
  const char* route;
  const char* version_at;
  const char* context_at;
  const char* older_route = nullptr;
  const char* metrics_path = "/metrics";
};

constexpr std::array engines = {
    Engine{"vllm", "vllm", "/version", "/version", "/max_model_len"},
    Engine{"llamacpp", "llama.cpp", "/props", "/build_info", "/default_generation_settings/n_ctx"},
    Engine{"sglang", "sglang", "/server_info", "/version", "/context_length", "/get_server_info"},
    Engine{"tensorrt_llm", "tensorrt-llm", "/version", "/version", "/max_model_len", nullptr, "/prometheus/metrics"},
    Engine{"library", "ollama", "/api/version", "/version", "/max_model_len"},
};
constexpr Engine unknown_engine = {"", nullptr, "/version", "/version", "/max_model_len"};

/// Null for a failure, or a body that is not JSON.
Json json_of(const net::Fetched& reply) {
  try {
    return reply.ok() ? parse_json(reply.body, "the answer") : Json();
  } catch (const InputError&) {
    return {};
  }
}

const Json* find(const Json& json, const char* pointer) {
  const Json::json_pointer place(pointer);
  return json.contains(place) ? &json.at(place) : nullptr;
}

std::optional<std::string> text_at(const Json& json, const char* pointer) {
  const Json* value = find(json, pointer);
  return value != nullptr && value->is_string() ? std::optional(value->get<std::string>()) : std::nullopt;
}

std::optional<int> count_at(const Json& json, const char* pointer) {
  const Json* value = find(json, pointer);
  const double count = value != nullptr && value->is_number() ? value->get<double>() : 0;
  return count >= 1 && count <= INT32_MAX ? std::optional(static_cast<int>(count)) : std::nullopt;
}

/// Empty for a server without the route, which will do only if the user named a model.
Json listed_models(net::Transport& transport, const Endpoint& endpoint, bool model_is_named) {
  const net::Fetched reply = net::fetch(transport, endpoint.get("/v1/models"), listing_timeout_s, max_reply_bytes);
  const std::string place = endpoint.url.shown() + "/v1/models";
  if (reply.failure) {
    const char* remedy = "";
    if (reply.failure->kind == net::Failure::Kind::unreachable) remedy = " Check --url, and that the server is up.";
    if (reply.failure->kind == net::Failure::Kind::broken) remedy = " Check the port and the scheme in --url.";
    if (reply.failure->kind == net::Failure::Kind::timed_out)
      remedy = " The request timed out: the server is hung, or a firewall drops it.";
    throw RunError(formatted("cannot reach {}: {}.{}", place, reply.failure->message, remedy));
  }
  const Json listing = json_of(reply);
  if (const Json* data = find(listing, "/data"); data != nullptr && data->is_array()) return *data;
  const bool lacks_route = reply.ok() || reply.status == 404 || reply.status == 405 || reply.status == 501;
  if (lacks_route && model_is_named) return Json::array();
  const std::string said = endpoint.quoted(error_message_in(reply.body));
  throw RunError(formatted("{} answered HTTP {}{}{}. {}", place, reply.status,
                           reply.ok() ? ", with no list of models" : "", said.empty() ? "" : " (" + said + ")",
                           lacks_route ? "Check that --url is the root of an OpenAI-compatible server; for one that "
                                         "lists no models, pass --model."
                                       : remedy_for(reply.status)));
}

net::Fetched fetch_optional(net::Transport& transport, const Endpoint& endpoint, const char* route) {
  return net::fetch(transport, endpoint.get(route), optional_route_timeout_s, max_reply_bytes);
}

/// Behind a gateway the engine is unknown. TensorRT-LLM's /metrics is JSON, and its Prometheus text is elsewhere.
std::string find_metrics_path(net::Transport& transport, const Endpoint& endpoint) {
  for (const char* path : {"/metrics", "/prometheus/metrics"}) {
    const net::Fetched page = fetch_optional(transport, endpoint, path);
    if (page.failure) break;
    if (page.ok() && page.body.find_first_of("[{<") != 0) return path;
  }
  return unknown_engine.metrics_path;
}

}  // namespace

void wait_for_server(net::Transport& transport, const Endpoint& endpoint, double timeout_s) {
  constexpr double pause_s = 0.25;
  for (const double deadline_s = transport.now_s() + timeout_s; transport.now_s() < deadline_s;) {
    const net::Fetched reply = net::fetch(transport, endpoint.get("/v1/models"), listing_timeout_s, max_reply_bytes);
    if (reply.failure ? reply.failure->kind == net::Failure::Kind::tls : reply.status < 500) return;
    transport.sleep_until(transport.now_s() + pause_s);
  }
}

ServerFacts ask_server(net::Transport& transport, const Endpoint& endpoint, const std::string& model) {
  ServerFacts facts{.model = model};
  Json card;
  for (const Json& entry : listed_models(transport, endpoint, !model.empty())) {
    const std::optional<std::string> id = text_at(entry, "/id");
    if (id && (facts.listed_models.empty() || id == model)) card = entry;
    if (id) facts.listed_models.push_back(*id);
  }
  if (model.empty() && facts.listed_models.size() != 1) {
    if (facts.listed_models.empty()) throw RunError("the server lists no model. Load one, or name it with --model.");
    throw InputError(formatted("the server has {} models and none is chosen. Pass --model with one of: {}.",
                               facts.listed_models.size(), model_list(endpoint, facts.listed_models)));
  }
  if (model.empty()) facts.model = facts.listed_models.front();

  const std::string owner = text_at(card, "/owned_by").value_or("");
  const auto* known =
      std::find_if(engines.begin(), engines.end(), [&](const Engine& one) { return one.owner == owner; });
  const Engine& engine = known != engines.end() ? *known : unknown_engine;
  Json about = json_of(fetch_optional(transport, endpoint, engine.route));
  if (about.is_null() && engine.older_route != nullptr) {
    about = json_of(fetch_optional(transport, endpoint, engine.older_route));
  }
  facts.metrics_path = known != engines.end() ? engine.metrics_path : find_metrics_path(transport, endpoint);
  if (const std::optional<std::string> version = text_at(about, engine.version_at)) {
    facts.version = endpoint.quoted(engine.name != nullptr ? formatted("{} {}", engine.name, *version) : *version);
  }
  if (text_at(card, "/id") == facts.model) facts.max_model_len = count_at(card, "/max_model_len");
  if (!facts.max_model_len) facts.max_model_len = count_at(about, engine.context_at);
  return facts;
}

std::optional<int> tokenize(net::Transport& transport, const Endpoint& endpoint, const std::string& model,
                            std::string_view text) {
  // vLLM and SGLang, llama.cpp, and TGI each name the text differently.
  for (const char* name : {"prompt", "content", "inputs"}) {
    const std::string body = formatted(R"({{"model":{},"{}":"{}"}})", json_text(model), name, text);
    const net::Fetched reply =
        net::fetch(transport, endpoint.post("/tokenize", body), optional_route_timeout_s, max_reply_bytes);
    if (reply.failure || reply.status == 404) break;
    const Json answer = json_of(reply);
    if (const std::optional<int> count = count_at(answer, "/count")) return count;
    const Json* tokens = answer.is_array() ? &answer : find(answer, "/tokens");
    if (tokens != nullptr && tokens->is_array() && !tokens->empty()) return static_cast<int>(tokens->size());
  }
  return std::nullopt;
}

std::string_view remedy_for(int status) {
  if (status == 401 || status == 403) return "The server refused the API key, or wants one: set OPENAI_API_KEY.";
  if (status == 404 || status == 405) return "The route or the model was not found: check --url, --api and --model.";
  if (status == 429) return "The server is rate limiting this client (too many requests): lift its limit, or wait.";
  if (status / 100 == 3) return "That is a redirect: pass the address that it leads to as --url.";
  if (status / 100 == 5) return "The server is failing, or still loading its model: see its log.";
  return "";
}

std::string model_list(const Endpoint& endpoint, const std::vector<std::string>& models) {
  return endpoint.quoted(joined(models, ", "));
}

}  // namespace tokwatt::load
