#include "base/json_node.hpp"

#include "base/format.hpp"
#include "base/json.hpp"

namespace tokwatt {
namespace {

/// Found only when an error needs it, so that reading costs nothing for it.
std::optional<std::string> pointer_to(const Json* wanted, const Json& from) {
  if (&from == wanted) return "";
  if (!from.is_structured()) return std::nullopt;
  for (const auto& item : from.items()) {
    if (const auto rest = pointer_to(wanted, item.value())) return "/" + item.key() + *rest;
  }
  return std::nullopt;
}

}  // namespace

std::string JsonSource::place(const std::string& pointer) const {
  const auto line = lines.find(pointer);
  return formatted("{}{}: {}", name,
                   line == lines.end() || line->second < 1 ? "" : formatted(", line {}", line->second),
                   pointer.empty() ? "" : printable(pointer.substr(1)) + ": ");
}

void JsonSource::refuse(const std::string& pointer, std::string_view cause) const {
  throw InputError(place(pointer).append(cause));
}

JsonNode JsonNode::root_of(const JsonSource& source) {
  JsonNode root(*source.root);
  root.source_ = &source;
  return root;
}

JsonNode JsonNode::child(const Json& json, std::string_view key) const {
  JsonNode node(json, key);
  node.source_ = source_;
  return node;
}

JsonNode::operator bool() const { return json_ != nullptr && !json_->is_null(); }

JsonNode JsonNode::operator[](std::string_view key) const {
  if (is_object()) {
    if (const auto found = json_->find(key); found != json_->end()) return child(*found, found.key());
  }
  JsonNode absent;
  absent.source_ = source_;
  absent.nearest_ = json_ != nullptr ? json_ : nearest_;
  absent.missing_ = missing_ + "/" + std::string(key);
  return absent;
}

JsonNode JsonNode::first_of(std::initializer_list<std::string_view> keys) const {
  for (const std::string_view key : keys) {
    if (JsonNode found = (*this)[key]) return found;
  }
  return {};
}

bool JsonNode::is_object() const { return json_ != nullptr && json_->is_object(); }

bool JsonNode::is_list() const { return json_ != nullptr && json_->is_array(); }

std::vector<JsonNode> JsonNode::children() const {
  std::vector<JsonNode> children;
  if (!is_object() && !is_list()) return children;
  children.reserve(json_->size());
  for (auto item = json_->begin(); item != json_->end(); ++item) {
    children.push_back(child(*item, is_object() ? std::string_view(item.key()) : std::string_view()));
  }
  return children;
}

std::vector<JsonNode> JsonNode::items() const { return !*this || is_list() ? children() : std::vector{*this}; }

std::optional<double> JsonNode::number() const {
  return *this && json_->is_number() ? std::optional(json_->get<double>()) : std::nullopt;
}

std::optional<bool> JsonNode::flag() const {
  return *this && json_->is_boolean() ? std::optional(json_->get<bool>()) : std::nullopt;
}

std::optional<std::string> JsonNode::string() const {
  return *this && json_->is_string() ? std::optional(json_->get<std::string>()) : std::nullopt;
}

std::string JsonNode::word() const {
  const std::vector<JsonNode> values = items();
  if (values.size() != 1 || !values.front()) refuse("it needs one value.");
  const Json& value = *values.front().json_;
  if (value.is_structured()) refuse("it takes plain values. Put quotes around text that holds a colon or braces.");
  return value.is_string() ? value.get<std::string>() : json_text(value);
}

std::vector<std::string> JsonNode::words() const {
  std::vector<std::string> list;
  for (const JsonNode& item : items()) list.push_back(item.word());
  return list;
}

std::string JsonNode::place() const {
  if (source_ == nullptr) return "";
  return source_->place(pointer_to(json_ != nullptr ? json_ : nearest_, *source_->root).value_or("") + missing_);
}

void JsonNode::refuse(std::string_view cause) const { throw InputError(place().append(cause)); }

StrictObject::StrictObject(JsonNode node) : node_(std::move(node)) {
  if (node_ && !node_.is_object()) node_.refuse("it must hold pairs of 'key: value'.");
}

JsonNode StrictObject::operator[](const std::string& key) {
  known_.insert(key);
  return node_[key];
}

void StrictObject::refuse_other_keys() const {
  for (const JsonNode& member : node_.children()) {
    if (known_.contains(std::string(member.key()))) continue;
    member.refuse(formatted("there is no such key here. There are: {}.", joined({known_.begin(), known_.end()}, ", ")));
  }
}

}  // namespace tokwatt
