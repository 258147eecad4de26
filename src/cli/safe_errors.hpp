#pragma once

#include <string>
#include <vector>

namespace tokwatt::cli {

/// The refusal of words that no command takes. It names flags and never repeats a value, since that may be a secret and
/// the message may end in a public log.
std::string unexpected_words_message(const std::vector<std::string>& words,
                                     std::string advice = "Add --help to see the flags.");

/// The message with no credentials or query in any URL that it repeats, whichever flag that was given to.
std::string without_url_secrets(const std::string& message);

}  // namespace tokwatt::cli
