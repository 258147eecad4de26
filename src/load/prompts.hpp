#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "load/workload.hpp"
#include "workload/schedule.hpp"

// Every text here is fit to stand inside a JSON string.
namespace tokwatt::load {

/// A prompt of the planned length, or what a later turn adds. It shares a start with no other, unless the workload asks
/// for that.
std::string prompt_text(const Workload& workload, const workload::PlannedRequest& request);

/// What one turn says.
struct TurnContent {
  std::string text;  ///< with a `source` that has its own JSON, only what goes in front of that
  const workload::DatasetPrompt* source = nullptr;
  std::vector<std::string> image_urls;
  bool holds_history = false;
};

TurnContent content_of(const Workload& workload, const workload::PlannedRequest& request);

/// The workload's made-up images, which differ for each level and request.
std::vector<std::string> image_urls(const Workload& workload, int level, std::int64_t id);

/// The level of the handshake's requests.
inline constexpr int before_any_level = -1;

/// A made-up prompt for the handshake, of `tokens` by the workload's present scale.
std::string trial_text(const Workload& workload, int trial, int tokens);

/// What PromptScale::tokens_per_word multiplies.
double words_in(std::string_view made_up_text);

}  // namespace tokwatt::load
