#pragma once

#include <optional>
#include <vector>

#include "analysis/result.hpp"

// A level's requests, taken together as the conversations that they belong to.
namespace tokwatt::analysis {

/// The turns that were never sent because this one failed or was empty.
int turns_lost_with(const Request& request);

/// When each conversation was open, thinking included.
std::vector<Span> open_conversations(const LevelData& data);

/// How many turns each conversation had, of those that ended in the span without a failure.
std::vector<double> turns_of_ended(const LevelData& data, Span span);

/// For a result that has its service and energy. Nothing if every request stands alone.
std::optional<ConversationFigures> summarise_conversations(const LevelResult& result, const LevelData& data);

}  // namespace tokwatt::analysis
