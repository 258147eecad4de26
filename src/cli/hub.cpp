#include "cli/hub.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/files.hpp"
#include "base/format.hpp"
#include "catalog/words.hpp"
#include "cli/output.hpp"
#include "net/fetch.hpp"
#include "net/http_transport.hpp"

namespace tokwatt::cli {
namespace {

std::string without_line_end(std::string text) { return text.erase(text.find_last_not_of(" \r\n") + 1); }

std::string hub_variable(const char* name) {
  const char* value = std::getenv(name);
  return without_line_end(value != nullptr ? value : "");
}

/// The hub's own rule, which also keeps a name from leaving its place in a path or a URL.
bool is_hub_name(const std::string& name) {
  constexpr std::size_t longest_part = 96;
  const auto is_word_letter = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  const auto is_part = [&](std::string_view part) {
    const auto allowed = [&](char letter) { return is_word_letter(letter) || letter == '-' || letter == '.'; };
    return !part.empty() && part.size() <= longest_part && is_word_letter(part.front()) &&
           std::ranges::all_of(part, allowed);
  };
  const std::size_t slash = name.find('/');
  return slash != std::string::npos && is_part(name.substr(0, slash)) && is_part(name.substr(slash + 1)) &&
         !name.ends_with(".json");
}

/// The first of these variables that is set, as a path.
std::optional<std::filesystem::path> hub_path(std::initializer_list<const char*> variables) {
  for (const char* variable : variables) {
    std::string path = hub_variable(variable);
    if (path.starts_with("~/")) return hub_variable("HOME") + path.substr(1);
    if (!path.empty()) return path;
  }
  return std::nullopt;
}

std::filesystem::path hub_home() {
  return hub_path({"HF_HOME"})
      .value_or(hub_path({"XDG_CACHE_HOME"}).value_or(hub_variable("HOME") + "/.cache") / "huggingface");
}

std::filesystem::path hub_cache_folder() {
  return hub_path({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}).value_or(hub_home() / "hub");
}

/// Or else the one that `hf auth login` saved.
std::string hub_token() {
  if (std::string token = hub_variable("HF_TOKEN"); !token.empty()) return token;
  const calibrate::Files disk;
  const std::filesystem::path file = hub_path({"HF_TOKEN_PATH"}).value_or(hub_home() / "token");
  return disk.exists(file) ? without_line_end(disk.text(file)) : "";
}

/// The folder of the main branch's files, if it has the config.
std::optional<std::filesystem::path> cached_snapshot(std::string name) {
  const calibrate::Files disk;
  const std::filesystem::path repository = hub_cache_folder() / ("models--" + name.replace(name.find('/'), 1, "--"));
  if (!disk.exists(repository / "refs/main")) return std::nullopt;
  const std::filesystem::path snapshot =
      repository / "snapshots" / without_line_end(disk.text(repository / "refs/main"));
  return disk.exists(snapshot / "config.json") ? std::optional(snapshot) : std::nullopt;
}

class Hub {
 public:
  Hub() : token_(hub_token()) {
    const std::string endpoint = hub_variable("HF_ENDPOINT");
    endpoint_ = net::parse_url(endpoint.empty() ? "https://huggingface.co" : endpoint, "HF_ENDPOINT");
    if (std::ranges::any_of(token_, [](unsigned char byte) { return byte <= ' ' || byte >= 0x7F; }))
      throw InputError(
          "HF_TOKEN, or the saved token, holds a space, a control character or a letter that is not ASCII. Copy it "
          "again.");
  }

  [[nodiscard]] std::string shown() const { return endpoint_.shown(); }
  [[nodiscard]] bool has_token() const { return !token_.empty(); }

  /// The file, or the answer that refuses it. Throws RunError for any other outcome.
  [[nodiscard]] net::Fetched get(const std::string& name, std::string_view file) const {
    constexpr int most_redirects = 8;
    net::Url url = endpoint_;
    url.path += formatted("/{}/resolve/main/{}", name, file);
    for (int redirects = 0; redirects <= most_redirects; ++redirects) {
      net::Fetched answer = ask(url);
      if (answer.failure) fail(name, printable(answer.failure->message));
      if (answer.ok() || answer.status == 401 || answer.status == 403 || answer.status == 404) return answer;
      if (answer.status / 100 != 3 || answer.header("location").empty())
        fail(name, formatted("it answered with status {}", answer.status));
      url = redirected(url, answer.header("location"));
      if (endpoint_.tls && !url.tls) fail(name, "it redirects from https to http");
    }
    fail(name, formatted("it redirects more than {} times", most_redirects));
  }

 private:
  [[noreturn]] void fail(const std::string& name, const std::string& cause) const {
    throw RunError(
        formatted("cannot fetch {} from {}: {}. Pass its config.json as --model, or put it in the cache "
                  "with `hf download {} --include '*config.json'`.",
                  name, shown(), cause, name));
  }

  static net::Url redirected(const net::Url& from, std::string location) {
    const std::string scheme = from.tls ? "https:" : "http:";
    if (location.starts_with("//")) location.insert(0, scheme);
    if (!location.starts_with("http://") && !location.starts_with("https://")) {
      const std::string folder = location.starts_with('/') ? "" : from.path.substr(0, from.path.rfind('/') + 1);
      location = formatted("{}//{}{}{}", scheme, from.authority(), folder, location);
    }
    return net::parse_url(location, "the hub's redirect");
  }

  [[nodiscard]] net::Fetched ask(net::Url url) const {
    constexpr double timeout_s = 20;
    net::HttpRequest request{.target = url.target()};
    // Secrets go to the endpoint alone, and not to wherever it redirects.
    if (url.tls == endpoint_.tls && url.authority() == endpoint_.authority()) {
      url.credentials = has_token() ? "" : endpoint_.credentials;
      if (has_token()) request.headers.emplace_back("Authorization", "Bearer " + token_);
    }
    const SteadyClock clock;
    net::HttpTransport transport(url, clock);
    return net::fetch(transport, std::move(request), timeout_s, calibrate::max_planner_file_bytes);
  }

  std::string token_;
  net::Url endpoint_;
};

std::string why_refused(const Hub& hub, const net::Fetched& answer) {
  const std::string code = answer.header("x-error-code");
  const char* token = hub.has_token() ? "check that HF_TOKEN is of an account with access" : "set HF_TOKEN";
  if (code == "GatedRepo") return formatted("is gated at {}. Accept its licence there, and {}", hub.shown(), token);
  if (code == "EntryNotFound")
    return formatted("has no config.json at {}, as a GGUF file or an adapter has none", hub.shown());
  return formatted("is not found at {} (status {}). If it is private or gated, {}", hub.shown(), answer.status, token);
}

}  // namespace

calibrate::Files hub_files(const catalog::Catalog& catalog, const std::string& model) {
  calibrate::Files files;
  if (!is_hub_name(model) || files.exists(model) || catalog.find(catalog::Kind::model, model) != nullptr) return files;
  const auto keep = [&](std::string_view file, std::string text) {
    files.kept[formatted("{}/{}", model, file)] = std::move(text);
  };
  if (const auto snapshot = cached_snapshot(model)) {
    keep("config.json", files.text(*snapshot / "config.json"));
    for (const std::string_view file : calibrate::quantiser_files) {
      if (files.exists(*snapshot / file)) keep(file, files.text(*snapshot / file));
    }
    return files;
  }

  const auto unknown = [&](const std::string& cause) {
    return InputError(formatted(
        "{} {}. It is no folder here either, and the catalog's nearest models are {}.", model, cause,
        joined(catalog::nearest(model.substr(model.find('/') + 1), catalog.ids(catalog::Kind::model)), ", ")));
  };
  if (catalog::is_any(lower_case(hub_variable("HF_HUB_OFFLINE")), "1,true,yes,on")) {
    throw unknown(formatted("is not in the cache at {}. Unset HF_HUB_OFFLINE to fetch it, or pass its config.json",
                            printable(hub_cache_folder().string(), 1000)));
  }
  const Hub hub;
  print_note(formatted("Fetching the config.json of {} from {}", model, hub.shown()));
  net::Fetched config = hub.get(model, "config.json");
  if (!config.ok()) throw unknown(why_refused(hub, config));
  keep("config.json", std::move(config.body));
  for (const std::string_view file : calibrate::quantiser_files) {
    if (net::Fetched answer = hub.get(model, file); answer.ok()) {
      keep(file, std::move(answer.body));
      break;
    }
  }
  return files;
}

}  // namespace tokwatt::cli
