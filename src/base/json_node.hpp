#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/json_fwd.hpp"

namespace tokwatt {

/// What an error needs to name its place.
struct JsonSource {
  std::string name;
  const Json* root = nullptr;
  std::map<std::string, int> lines;  ///< by JSON pointer, where they are known

  /// "study.yaml, line 7: grid/rates: "
  [[nodiscard]] std::string place(const std::string& pointer) const;
  /// Throws InputError with the place and then `cause`.
  [[noreturn]] void refuse(const std::string& pointer, std::string_view cause) const;
};

/// A place in someone else's JSON. Whatever is asked of it has an answer: a key that is not there gives an empty node.
/// The document and its source must outlive it.
class JsonNode {
 public:
  JsonNode() = default;
  explicit JsonNode(const Json& json, std::string_view key = {}) : json_(&json), key_(key) {}
  /// The root of a document whose refusals name their place.
  static JsonNode root_of(const JsonSource& source);

  /// False for a missing key and for null.
  explicit operator bool() const;
  JsonNode operator[](std::string_view key) const;
  /// The first of these keys that has a value.
  [[nodiscard]] JsonNode first_of(std::initializer_list<std::string_view> keys) const;

  [[nodiscard]] std::string_view key() const { return key_; }
  /// Null for a missing key.
  [[nodiscard]] const Json* json() const { return json_; }
  [[nodiscard]] bool is_object() const;
  [[nodiscard]] bool is_list() const;
  /// A list's items or an object's members.
  [[nodiscard]] std::vector<JsonNode> children() const;
  /// A list's items. Any other value counts as a list of one.
  [[nodiscard]] std::vector<JsonNode> items() const;

  /// Each is empty for a value of another type.
  [[nodiscard]] std::optional<double> number() const;
  [[nodiscard]] std::optional<bool> flag() const;
  [[nodiscard]] std::optional<std::string> string() const;
  [[nodiscard]] std::string text() const { return string().value_or(""); }

  /// One plain value as it was written, be it text, a number or a switch. Refuses anything else.
  [[nodiscard]] std::string word() const;
  [[nodiscard]] std::vector<std::string> words() const;

  /// `parse("it", word(), rest...)`, for the functions of base/values.hpp. Its InputError gains this place.
  template <typename Parse, typename... Rest>
  auto as(Parse parse, const Rest&... rest) const {
    const std::string written = word();
    try {
      return parse("it", written, rest...);
    } catch (const InputError& error) {
      refuse(error.what());
    }
  }

  /// The source and this place in it, to stand before a cause. Empty without a source.
  [[nodiscard]] std::string place() const;
  /// Throws InputError with the place and then `cause`.
  [[noreturn]] void refuse(std::string_view cause) const;

 private:
  [[nodiscard]] JsonNode child(const Json& json, std::string_view key) const;

  const Json* json_ = nullptr;
  std::string_view key_;
  const JsonSource* source_ = nullptr;
  const Json* nearest_ = nullptr;  ///< these two place a missing key: the last value on the way, and the keys past it
  std::string missing_;
};

/// An object in which every key must be known, since a misspelt one would silently leave a default in force.
class StrictObject {
 public:
  /// Refuses a value that is neither an object nor absent.
  explicit StrictObject(JsonNode node);

  JsonNode operator[](const std::string& key);
  /// Sets `target` by JsonNode::as, if the key has a value.
  template <typename Target, typename Parse, typename... Rest>
  void read(const std::string& key, Target& target, Parse parse, const Rest&... rest) {
    if (const JsonNode value = (*this)[key]) target = value.as(parse, rest...);
  }
  /// Refuses any key that was not asked for.
  void refuse_other_keys() const;

 private:
  JsonNode node_;
  std::set<std::string> known_;
};

}  // namespace tokwatt
