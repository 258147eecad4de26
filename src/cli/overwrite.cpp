#include "cli/overwrite.hpp"

#include <algorithm>
#include <fstream>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "planner/search/constant_set.hpp"

namespace tokwatt::cli {
namespace {

bool holds(std::string_view bytes, std::string_view part) { return bytes.find(part) != std::string_view::npos; }

bool is_html_titled(std::string_view bytes, const char* title) {
  return bytes.starts_with("<!doctype html>") && holds(bytes.substr(0, 4096), formatted("<title>{}</title>", title));
}

bool is_json_with(std::string_view bytes, std::string_view word) {
  return bytes.starts_with('{') && holds(bytes, formatted("\"{}\"", word));
}

/// By its first heading and its last line, so that notes with a report pasted into them do not pass for one.
bool is_markdown_report(std::string_view bytes) {
  const std::size_t verdict = bytes.find("\n## Verdict\n");
  if (!bytes.starts_with("# ") || verdict == std::string_view::npos || !holds(bytes, "\n## Provenance\n")) return false;
  const std::string_view last_line = bytes.substr(bytes.rfind('\n', bytes.size() - 2) + 1);
  constexpr int title_lines = 3;
  return std::ranges::count(bytes.substr(0, verdict), '\n') <= title_lines &&
         (last_line.starts_with("</details>") || last_line.starts_with("- **"));
}

}  // namespace

const OutputKind report_output{"a tokwatt report", [](std::string_view bytes) {
                                 return is_html_titled(bytes, "tokwatt report") || is_markdown_report(bytes);
                               }};
const OutputKind page_output{"the planner's page",
                             [](std::string_view bytes) { return is_html_titled(bytes, "tokwatt planner"); }};
const OutputKind constants_output{
    "a constants file", [](std::string_view bytes) { return is_json_with(bytes, planner::constants_file_format); }};
const OutputKind workload_output{"a saved workload",
                                 [](std::string_view bytes) { return is_json_with(bytes, "tokwatt_workload"); }};
const OutputKind vllm_result_output{"a benchmark's result", [](std::string_view bytes) {
                                      return is_json_with(bytes, "model_id") && is_json_with(bytes, "tokenizer_id");
                                    }};

void Overwrite::add_to(Command& command) {
  command.flag("--force", forced_, "Replace the output file even if it holds something else");
}

void Overwrite::check(const std::filesystem::path& file, const OutputKind& kind) const {
  if (forced_ || !std::filesystem::is_regular_file(file)) return;
  std::string bytes(std::min<std::uintmax_t>(std::filesystem::file_size(file), 16 * mebibyte), '\0');
  std::ifstream(file, std::ios::binary).read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  if (bytes.empty() || kind.recognises(bytes)) return;
  throw InputError(formatted("{} is another kind of file, not {}. Choose another name, or add --force to replace it.",
                             printable(file.string()), kind.name));
}

}  // namespace tokwatt::cli
