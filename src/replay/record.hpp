#pragma once

#include <initializer_list>
#include <list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "base/json_node.hpp"
#include "replay/reading.hpp"

namespace tokwatt::replay {

/// One object of a file. Readers take the members that they understand, so that what is left can be named.
class Record {
 public:
  using Names = std::initializer_list<std::string_view>;
  struct Member {
    JsonNode value;
    bool in_body = false;  ///< it stood in the body of a request, so it is the server's to understand
  };

  /// `place` is its file and line. Refuses a value that is no object.
  Record(JsonNode object, std::string place);

  /// The first of these that has a value; empty if none has.
  [[nodiscard]] JsonNode peek(Names names) const;
  JsonNode take(Names names);
  /// Makes the members of a request's body this record's own, in front of the others.
  void open(const JsonNode& body);
  /// The value itself, or the JSON that it holds as a string, as logs often keep a body.
  JsonNode unquoted(const JsonNode& value);
  std::vector<Member> take_rest() { return std::exchange(members_, {}); }
  /// Names all that is left, but for labels such as `id`.
  void note_rest(Reading& reading);

  [[nodiscard]] const std::string& place() const { return place_; }
  [[noreturn]] void refuse(std::string_view cause) const { object_.refuse(cause); }

 private:
  struct Quoted {
    Json json;
    JsonSource source;
  };

  JsonNode object_;
  std::string place_;
  std::vector<Member> members_;
  std::list<Quoted> quoted_;
};

/// A member that only tells records apart, and so needs no warning.
bool is_label(std::string_view name);

/// Nothing for an empty node. Each refuses a value of another kind.
std::optional<int> tokens_in(const JsonNode& count);
std::optional<double> duration_in(const JsonNode& number);

/// An id as text. A data frame writes 7 as 7.0 in a column that has gaps.
std::string id_in(const JsonNode& id);

/// The inside of the JSON string.
std::string escaped(std::string_view text);

}  // namespace tokwatt::replay
