#include "load/api.hpp"

#include "base/error.hpp"
#include "base/format.hpp"

namespace tokwatt::load {

const char* api_name(Api api) {
  if (api == Api::embeddings) return "embeddings";
  return api == Api::chat ? "chat" : "completions";
}

const char* route_of(Api api) {
  if (api == Api::embeddings) return "/v1/embeddings";
  return api == Api::chat ? "/v1/chat/completions" : "/v1/completions";
}

std::optional<Api> api_at(std::string_view path) {
  if (path.ends_with('/')) path.remove_suffix(1);
  for (const Api api : {Api::chat, Api::completions, Api::embeddings}) {
    if (path.ends_with(std::string_view(route_of(api)).substr(std::string_view("/v1").size()))) return api;
  }
  return std::nullopt;
}

Api api_named(std::string_view name) {
  if (name == "completions" || name == "openai" || name == "vllm") return Api::completions;
  if (name == "chat" || name == "openai-chat") return Api::chat;
  if (name == "embeddings" || name == "openai-embeddings") return Api::embeddings;
  throw InputError(formatted("--api takes completions, chat or embeddings, not '{}'.", printable(name)));
}

}  // namespace tokwatt::load
