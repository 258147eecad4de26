#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "workload/spec.hpp"

namespace tokwatt::load {

enum class Api { completions, chat };

/// How the server's tokenizer counts made-up prompts: a tag that is never sent twice, then words.
struct PromptScale {
  double fixed_tokens = 1;  ///< the tag, the start token and the chat template
  double tokens_per_word = 1;
  double turn_tokens = 0;  ///< what the chat template puts around an answer and the message after it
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
};

}  // namespace tokwatt::load
