#pragma once

#include <string_view>
#include <vector>

#include "recording/types.hpp"
#include "sensors/exposition.hpp"

namespace tokwatt::sensors {

/// The queue, cache and token figures of vLLM, SGLang, TensorRT-LLM, llama.cpp or TGI, under names common to all.
/// A server with several engines gives their sum, or their mean for a share.
std::vector<ServerMetric> server_metrics(std::string_view page, double time_s);
std::vector<ServerMetric> server_metrics(const std::vector<Exposed>& values, double time_s);

/// The engines' own names for one of the common ones, such as "generation_tokens_total".
std::vector<std::string_view> engine_names_of(std::string_view common_name);

}  // namespace tokwatt::sensors
