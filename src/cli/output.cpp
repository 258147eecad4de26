#include "cli/output.hpp"

#include <iostream>

#include "base/format.hpp"
#include "base/json.hpp"
#include "base/terminal_text.hpp"

namespace tokwatt::cli {
namespace {

bool printed = false;
JsonPrinter json_printer;

std::string json_lines(const Json& result, const std::vector<Warning>& warnings) {
  return with_controls_escaped(json_text(json_document(result, warnings))) + "\n";
}

bool repeats_banner(const Warning& warning, std::string_view text) {
  return (warning.code == "simulated" && text.starts_with("SIMULATED: ")) ||
         (warning.code == "projected" && text.find("\nPROJECTED: ") != std::string_view::npos);
}

}  // namespace

void print_json(const Json& result, const std::vector<Warning>& warnings) {
  print_text(json_printer ? json_printer(result) : json_lines(result, warnings), warnings);
}

void print_json_as(JsonPrinter printer) { json_printer = std::move(printer); }

void print_json_unless_printed(const Json& result) {
  if (!printed) std::cout << json_lines(result, {});
}

// All output passes through these two, so a name that was not made printable can still not steer the terminal.
void print_text(std::string_view text, const std::vector<Warning>& warnings) {
  printed = true;
  std::cout << without_controls(text, "\n") << std::flush;
  for (const Warning& warning : warnings) {
    if (!repeats_banner(warning, text)) print_note("warning: " + without_controls(warning.message));
  }
  if (!std::cout) throw RunError("cannot write to standard output.");
}

void print_written(const std::string& file, bool json, const std::vector<Warning>& warnings) {
  if (json) {
    print_json({{"file", file}}, warnings);
  } else {
    print_text("Wrote " + file + "\n", warnings);
  }
}

void print_note(std::string_view line) { std::cerr << without_controls(line, "\n") + "\n"; }

}  // namespace tokwatt::cli
