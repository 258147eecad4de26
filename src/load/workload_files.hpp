#pragma once

#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "load/workload.hpp"

// Each reader takes UTF-8 text, names `origin` and the line in its InputError, and warns of what it leaves out.
namespace tokwatt::load {

inline constexpr std::size_t max_file_requests = 5'000'000;
inline constexpr std::size_t max_file_bytes = std::size_t{2} << 30;
inline constexpr std::size_t max_record_bytes = std::size_t{32} << 20;

/// ShareGPT conversations, or objects with a `prompt` or `messages`: in one JSON array, or one to a line.
std::vector<workload::DatasetPrompt> read_dataset(std::istream& input, const std::string& origin,
                                                  std::vector<Warning>& warnings);

/// A Mooncake (JSON lines), Azure or BurstGPT (CSV) trace, in time order.
std::vector<workload::TraceEntry> read_trace(std::unique_ptr<std::istream> input, const std::string& origin,
                                             std::vector<Warning>& warnings);

}  // namespace tokwatt::load
