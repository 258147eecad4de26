#pragma once

#include <filesystem>
#include <string_view>

#include "cli/command.hpp"

namespace tokwatt::cli {

/// What a command writes, and how to know an earlier one by its first bytes.
struct OutputKind {
  const char* name;  ///< as in "is not a tokwatt report"
  bool (*recognises)(std::string_view bytes);
};

extern const OutputKind report_output, page_output, constants_output, workload_output, vllm_result_output;

/// A slip in --out must not destroy the user's file, so a command replaces only its own kind unless --force is given.
class Overwrite {
 public:
  void add_to(Command& command);
  /// Throws InputError if the file holds something else.
  void check(const std::filesystem::path& file, const OutputKind& kind) const;

 private:
  bool forced_ = false;
};

}  // namespace tokwatt::cli
