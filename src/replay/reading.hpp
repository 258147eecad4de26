#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "replay/files.hpp"

namespace tokwatt::replay {

/// Why something in a file does not reach the server.
enum class Unsent {
  unknown,
  no_answer,
  own,
  access,
  outranked,
  needs_chat,
  needs_trace,
  no_parent,
  only_text,
  unasked,
  first_question_only
};

/// What the readers of one dataset or trace share.
class Reading {
 public:
  Reading(std::string origin, Options options);

  void note_unsent(std::string_view field, Unsent why);
  void note_model(const std::string& model);
  void warn(const char* code, std::string message);
  /// Throws InputError if none of `all` requests is left, and warns if some are not.
  void note_left_out(std::size_t left_out, std::size_t all, std::string_view why);
  /// Throws InputError once the requests read, or the images that they name, pass their limits.
  void count_request();
  void count_image_bytes(std::size_t bytes);

  /// The contents, with a warning for each reason that a field was not sent.
  Contents finish();

  std::string origin;
  Options options;
  std::filesystem::path folder;  ///< of the file being read
  Contents contents;
  std::size_t ending_in_answers = 0;  ///< lists of messages whose last is the assistant's
  std::size_t constrained = 0;

 private:
  std::map<Unsent, std::vector<std::string>> unsent_;
  std::size_t requests_ = 0;
  std::size_t image_bytes_ = 0;
};

}  // namespace tokwatt::replay
