#include "study/registration.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "base/format.hpp"
#include "base/json.hpp"
#include "run/sha256.hpp"

namespace tokwatt::study {
namespace {

constexpr const char* withheld = "(withheld)";

/// "--api-key" and "HF_TOKEN" do; "--tokenizer" and "--max-num-batched-tokens" do not.
bool names_secret(const std::string& name) {
  const std::string word = lower_case(name);
  return std::ranges::any_of(std::array{"key", "token", "secret", "password"},
                             [&](const char* ending) { return word.ends_with(ending); });
}

std::string without_url_secrets(std::string word) {
  const std::size_t scheme = word.find("://");
  if (scheme == std::string::npos) return word;
  word = word.substr(0, word.find('?'));
  const std::size_t at = word.rfind('@');
  return at == std::string::npos || at < scheme ? word : word.erase(scheme + 3, at - scheme - 2);
}

/// `secret_next` carries over from one word of a command to the next. A quoted secret may hold spaces.
std::string without_secrets(const std::string& text, bool is_command, bool& secret_next) {
  std::string kept;
  for (std::size_t from = 0; from < text.size();) {
    std::size_t to = from;
    for (char quote = 0; to < text.size() && (quote != 0 || std::isspace(static_cast<unsigned char>(text[to])) == 0);
         ++to) {
      if (is_command && (text[to] == '"' || text[to] == '\''))
        quote = quote == 0 ? text[to] : quote == text[to] ? '\0' : quote;
    }
    const std::string word = text.substr(from, to - from);
    const std::string name = word.substr(0, word.find('='));
    if (!word.empty() && word != "\\" && std::exchange(secret_next, false)) {
      kept += withheld;
    } else if (is_command && names_secret(name) && name != word) {
      kept += formatted("{}={}", name, withheld);
    } else {
      kept += without_url_secrets(word);
      if (is_command && word.starts_with('-') && names_secret(word)) secret_next = true;
    }
    kept += text.substr(to, 1);
    from = to + 1;
  }
  return kept;
}

Json canonical(const Json& value, const std::string& key, bool& secret_next) {
  if (value.is_string()) {
    // Nobody knows what a body holds, but a change to it must still show.
    if (key == "extra-body" || key == "extra_body") return "sha256:" + run::sha256_hex(value.get<std::string>());
    return without_secrets(value.get<std::string>(), key == "command" || key == "stop", secret_next);
  }
  if (value.is_array()) {
    Json list = Json::array();
    for (const Json& item : value) list.push_back(canonical(item, key, secret_next));
    return list;
  }
  std::map<std::string, const Json*> in_order;
  for (const auto& entry : value.items()) in_order[entry.key()] = &entry.value();
  Json mapping;
  for (const auto& [name, child] : in_order) {
    secret_next = false;
    mapping[name] = canonical(*child, name, secret_next);
  }
  return mapping;
}

}  // namespace

std::string registered_form(const Json& protocol) {
  bool secret_next = false;
  Json form = canonical(protocol, "", secret_next);
  form.erase("deviations");
  return json_text(form, -1);
}

}  // namespace tokwatt::study
