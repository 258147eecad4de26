#include "cli/output.hpp"

#include <algorithm>
#include <iostream>

#include "base/format.hpp"
#include "base/json.hpp"
#include "base/terminal_text.hpp"

namespace tokwatt::cli {
namespace {

bool printed = false;

std::string json_lines(const Json& result, const std::vector<Warning>& warnings) {
  return with_controls_escaped(json_text(json_document(result, warnings))) + "\n";
}

}  // namespace

Json json_document(const Json& result, const std::vector<Warning>& warnings) {
  Json document = {{"schema", 1}};
  document.update(result);
  Json& list = document["warnings"] = Json::array();
  for (const Warning& warning : warnings) list.push_back({{"code", warning.code}, {"message", warning.message}});
  return document;
}

void print_json(const Json& result, const std::vector<Warning>& warnings) {
  print_text(json_lines(result, warnings), warnings);
}

void print_json_unless_printed(const Json& result) {
  if (!printed) std::cout << json_lines(result, {});
}

// All output passes through these two, so a name that was not made printable can still not steer the terminal.
void print_text(std::string_view text, const std::vector<Warning>& warnings) {
  for (const Warning& warning : warnings) print_note("warning: " + without_controls(warning.message));
  printed = true;
  if (!(std::cout << without_controls(text, "\n") << std::flush)) throw RunError("cannot write to standard output.");
}

void print_written(const std::string& file, bool json, const std::vector<Warning>& warnings) {
  if (json) {
    print_json({{"file", file}}, warnings);
  } else {
    print_text("Wrote " + file + "\n", warnings);
  }
}

void refuse_to_overwrite_unless(const std::filesystem::path& file, const std::vector<std::string>& extensions) {
  if (std::ranges::count(extensions, file.extension().string()) > 0 || !std::filesystem::is_regular_file(file)) return;
  throw InputError(formatted("{} exists, and is another kind of file. Name one that ends in {}.",
                             printable(file.string()), joined(extensions, " or ")));
}

void print_note(std::string_view line) { std::cerr << without_controls(line, "\n") + "\n"; }

}  // namespace tokwatt::cli
