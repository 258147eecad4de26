#include "replay/record.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/values.hpp"

namespace tokwatt::replay {
namespace {

constexpr double longest_duration = 1e11;

std::vector<Record::Member> members_of(const JsonNode& object, bool in_body) {
  if (!object.is_object()) object.refuse("this should be a JSON object.");
  std::vector<Record::Member> members;
  for (JsonNode& member : object.children()) {
    if (member) members.push_back({std::move(member), in_body});
  }
  return members;
}

}  // namespace

Record::Record(JsonNode object, std::string place)
    : object_(std::move(object)), place_(std::move(place)), members_(members_of(object_, false)) {}

JsonNode Record::peek(Names names) const {
  for (const std::string_view name : names) {
    const auto found = std::ranges::find(members_, name, [](const Member& member) { return member.value.key(); });
    if (found != members_.end()) return found->value;
  }
  return {};
}

JsonNode Record::take(Names names) {
  JsonNode found = peek(names);
  if (found) std::erase_if(members_, [&](const Member& member) { return member.value.json() == found.json(); });
  return found;
}

void Record::open(const JsonNode& body) {
  const std::vector<Member> inner = members_of(unquoted(body), true);
  members_.insert(members_.begin(), inner.begin(), inner.end());
}

JsonNode Record::unquoted(const JsonNode& value) {
  if (!value.string()) return value;
  Quoted& quoted = quoted_.emplace_back();
  quoted.source = {formatted("{}: {}", place_, printable(value.key())), &quoted.json};
  quoted.json = parse_json(value.text(), quoted.source.name);
  return JsonNode::root_of(quoted.source);
}

void Record::note_rest(Reading& reading) {
  for (const Member& member : take_rest()) {
    if (!is_label(member.value.key())) reading.note_unsent(member.value.key(), Unsent::unknown);
  }
}

bool is_label(std::string_view name) { return name == "id" || name == "custom_id"; }

std::optional<int> tokens_in(const JsonNode& count) {
  return count ? std::optional(count.as(whole_number_for, Range{0, workload::max_length_tokens})) : std::nullopt;
}

std::optional<double> duration_in(const JsonNode& number) {
  return number ? std::optional(number.as(number_for, Range{0, longest_duration})) : std::nullopt;
}

std::string id_in(const JsonNode& id) {
  std::string word = id.word();
  if (id.number() && word.ends_with(".0")) word.resize(word.size() - 2);
  return word;
}

std::string escaped(std::string_view text) {
  const std::string quoted = json_text(Json(text), -1);
  return quoted.substr(1, quoted.size() - 2);
}

}  // namespace tokwatt::replay
