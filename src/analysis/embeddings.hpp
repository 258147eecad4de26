#pragma once

#include <vector>

#include "analysis/result.hpp"

// Embeddings have no output. Their input tokens take its place in the gate, the estimate and the verdict, and the
// figures then move to the names that say so.
namespace tokwatt::analysis {

inline bool is_embedding(const Request& request) { return request.asked_output_tokens == 0; }

bool has_embeddings(const LevelData& data);

/// The tokens that a request's energy is divided among. An embedding of unknown length counts as one.
int counted_tokens(const Request& request);

/// The input tokens of the embeddings that came in and around the span, each at its answer.
std::vector<TokenBin> embedded_token_bins(const LevelData& data, Span span);

/// Turns a judged level's figures per token into those per input token, and makes unknown what does not apply.
void restate_for_embeddings(LevelResult& result);

}  // namespace tokwatt::analysis
