#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "load/usage.hpp"

namespace tokwatt::load {

/// What one event of a completions or chat stream says.
struct StreamEvent {
  bool output = false;       ///< text, reasoning, a refusal or a tool call
  bool answer = false;       ///< output other than reasoning
  bool open_choice = false;  ///< a choice that has not finished
  bool finished = false;
  std::optional<Usage> usage;  ///< absent where it is all zeros

  bool operator==(const StreamEvent&) const = default;
};

/// Reads the events of one stream.
class EventReader {
 public:
  /// Nothing if the event is an error or is not JSON; `fault` then says which.
  std::optional<StreamEvent> read(std::string_view json);
  /// From now on, gathers the answer's text. Reasoning is left out, as chat clients leave it out of the next turn.
  void keep_text() { kept_text_.emplace(); }
  [[nodiscard]] std::string_view kept_text() const { return kept_text_ ? *kept_text_ : std::string_view(); }
  /// In the server's own words, which may hold anything.
  [[nodiscard]] const std::string& fault() const { return fault_; }

 private:
  std::optional<StreamEvent> parse(std::string_view json);
  void remember(std::string_view json, std::string_view text, const StreamEvent& event);
  [[nodiscard]] bool repeats_remembered(std::string_view json) const;

  // A stream's events mostly differ only in their text. One that matches the last around it needs no parsing.
  std::string remembered_;  ///< without the text
  std::size_t text_at_ = 0;
  StreamEvent remembered_event_;
  std::string fault_;
  std::optional<std::string> kept_text_;
};

/// The message in an error body, in any of the servers' forms; or else the body itself.
std::string error_message_in(std::string_view body);

}  // namespace tokwatt::load
