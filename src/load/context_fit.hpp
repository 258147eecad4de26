#pragma once

#include <optional>
#include <vector>

#include "base/error.hpp"
#include "load/workload.hpp"

namespace tokwatt::load {

/// Sets the lengths of a dataset's recorded answers, and leaves out the prompts and trace entries that the model's
/// context cannot hold, with a warning. Throws InputError if none is left, or if made-up lengths do not fit.
void fit_to_context(Workload& workload, std::optional<int> max_model_len, std::vector<Warning>& warnings);

}  // namespace tokwatt::load
