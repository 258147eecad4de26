#pragma once

#include <string>
#include <string_view>

#include "load/workload.hpp"
#include "workload/schedule.hpp"

// Every text here is fit to stand inside a JSON string.
namespace tokwatt::load {

/// A prompt of the planned length, or what a later turn adds. It shares a start with no other, unless the workload asks
/// for that.
std::string prompt_text(const Workload& workload, const workload::PlannedRequest& request);

/// A made-up prompt for the handshake, of `tokens` by the workload's present scale.
std::string trial_text(const Workload& workload, int trial, int tokens);

/// What PromptScale::tokens_per_word multiplies.
double words_in(std::string_view made_up_text);

}  // namespace tokwatt::load
