#pragma once

#include <filesystem>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "load/workload.hpp"

// Each reader takes UTF-8 text, names `origin` and the line in its InputError, and warns of what it leaves out.
namespace tokwatt::replay {

inline constexpr std::size_t max_file_requests = 5'000'000;
inline constexpr std::size_t max_file_bytes = std::size_t{2} << 30;
inline constexpr std::size_t max_record_bytes = std::size_t{32} << 20;

/// What the flags say about reading a file.
struct Options {
  load::Api api = load::Api::completions;
  std::vector<std::string> fields_set;  ///< members of every request, which outrank the file's
  bool first_question_only = false;     ///< of each conversation, as vllm bench serve takes ShareGPT
  int output_tokens = 256;              ///< for a trace's entry that gives none
  std::optional<double> time_unit_s;
  std::optional<int> block_tokens;
  std::optional<bool> lengths_hold_history;
  std::optional<double> longest_pause_s;
};

/// The requests of a dataset or of a trace.
struct Contents {
  std::vector<workload::DatasetPrompt> prompts;  ///< in a trace, those that its entries point to
  std::vector<workload::TraceEntry> trace;       ///< in time order
  std::vector<std::string> models;               ///< the first few that the requests name
  bool some_answers_end_early = false;           ///< a request forces a format, or names where to stop
  std::vector<Warning> warnings;
};

/// Prompts, logged requests or conversations: in one JSON array, or one to a line. Images are found from `origin`.
Contents read_dataset(std::istream& input, const std::string& origin, const Options& options = {});

/// A trace in JSON or CSV.
Contents read_trace(std::unique_ptr<std::istream> input, const std::string& origin, const Options& options = {});

/// One such file, or a folder of them.
Contents read_trace_at(const std::filesystem::path& path, const Options& options);

}  // namespace tokwatt::replay
