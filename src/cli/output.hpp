#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/json_fwd.hpp"
#include "report/command_json.hpp"

namespace tokwatt::cli {

using report::json_document;

/// The document on standard output, and then the warnings on standard error.
void print_json(const Json& result, const std::vector<Warning>& warnings = {});

using JsonPrinter = std::function<std::string(const Json& result)>;
/// From now on, `print_json` prints this in place of the document.
void print_json_as(JsonPrinter printer);

/// For a failure, which must not add a second document to a result that is already out.
void print_json_unless_printed(const Json& result);

/// The text on standard output, and then the warnings on standard error.
void print_text(std::string_view text, const std::vector<Warning>& warnings = {});

/// Says that a command's file is written: in words, or as the document {"file": ...}.
void print_written(const std::string& file, bool json, const std::vector<Warning>& warnings = {});

/// One line on standard error, for progress and remarks.
void print_note(std::string_view line);

}  // namespace tokwatt::cli
