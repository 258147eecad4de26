#pragma once

#include <optional>
#include <string>

#include "planner/cost/memory.hpp"

// What an engine asks of its KV pool as it starts. The pool is a prediction, so the planner's choices leave a margin.
namespace tokwatt::planner {

/// The longest max_model_len, up to the present one, that fits with the margin; 0 if there is none.
int safe_model_len(const Deployment& deployment, const Constants& constants);

/// The most sequences, up to the present max_num_seqs, that a model with recurrent layers starts with; at least 1.
int safe_num_seqs(Deployment deployment, const Constants& constants);

/// Why the engine would refuse max_num_seqs even if the pool is as large as predicted.
std::optional<std::string> num_seqs_refusal(const Deployment& deployment, const MemoryMap& memory);

/// Why settings that fit the predicted pool may not fit the real one.
std::optional<std::string> memory_doubt(const Deployment& deployment, const Constants& constants);

}  // namespace tokwatt::planner
