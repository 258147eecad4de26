#pragma once

#include <string_view>
#include <vector>

#include "recording/types.hpp"

namespace tokwatt::sensors {

/// The queue, cache and token figures of vLLM, SGLang, TensorRT-LLM, llama.cpp or TGI, under names common to all.
/// A server with several engines gives their sum, or their mean for a share.
std::vector<ServerMetric> server_metrics(std::string_view page, double time_s);

}  // namespace tokwatt::sensors
