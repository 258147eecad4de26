#pragma once

#include <string>
#include <vector>

#include "planner/search/question.hpp"
#include "workload/spec.hpp"

// The flags that describe traffic, which are `measure`'s own.
namespace tokwatt::planner {

/// Tokens in a first turn and its answer, and in a whole conversation, each at the mean of every flag.
int first_turn_len(const Question& request);
int conversation_len(const Question& request);
/// A max_model_len for a model that states no context, with room for the long end of a distribution.
int ample_model_len(const Question& request);

/// Conversations a second in a trace, at its own speed. Nothing if they all start at once.
std::optional<double> recorded_rate(const workload::Spec& traced);

/// Those that were given and shape the requests, apart from how many there are, as words for `measure`.
std::vector<std::string> shape_words(const Question& request);

}  // namespace tokwatt::planner
