#pragma once

#include <optional>
#include <string_view>

namespace tokwatt::load {

enum class Api { completions, chat, embeddings };

/// As --api spells it.
const char* api_name(Api api);
/// From the server's root.
const char* route_of(Api api);

/// The API that a path or a URL ends in, with or without /v1.
std::optional<Api> api_at(std::string_view path);
/// Takes the names of vllm bench serve's backends too. Throws InputError for any other.
Api api_named(std::string_view name);

}  // namespace tokwatt::load
