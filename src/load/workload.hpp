#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "load/api.hpp"
#include "workload/spec.hpp"

namespace tokwatt::load {

/// Made-up images in each turn.
struct Images {
  int count = 0;
  int width = 512;
  int height = 512;
};

/// How the server's tokenizer counts made-up prompts: a tag that is never sent twice, then words.
struct PromptScale {
  double fixed_tokens = 1;  ///< the tag, the start token and the chat template
  double tokens_per_word = 1;
  double turn_tokens = 0;       ///< what the chat template puts around an answer and the message after it
  double tokens_per_image = 0;  ///< of a file's, as far as one request of it shows
};

/// A workload, and how it is put to one server.
struct Workload {
  workload::Spec spec;
  Api api = Api::completions;
  std::string model;  ///< the handshake fills in the server's only one

  bool ignore_eos = true;
  bool running_usage = false;
  bool max_completion_tokens = false;  ///< that name in place of max_tokens
  std::string extra_body_json = "{}";
  std::optional<double> stall_timeout_s;  ///< the longest wait for a request's next token, if not the default

  std::uint64_t salt = 0;  ///< fixes the text; new for each run, so that a rerun of a seed finds nothing cached
  PromptScale scale;       ///< set by the handshake

  Images images;
  bool some_answers_end_early = false;     ///< requests of the file force a format, or name where to stop
  std::vector<std::string> logged_models;  ///< some that the file's requests name

  [[nodiscard]] bool holds_answers_to_length() const {
    return api == Api::embeddings || (ignore_eos && !some_answers_end_early);
  }
};

}  // namespace tokwatt::load
