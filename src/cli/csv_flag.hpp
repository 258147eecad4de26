#pragma once

#include "base/json.hpp"
#include "cli/command.hpp"

namespace tokwatt::cli {

/// Adds --csv after --json. It sets `json`, and the rows of that document are printed in its place.
void add_csv_flag_for(Command& command, bool& json, const std::function<Json(const Json&)>& rows_of);

/// For the list at `path`, as report::flat_rows takes it.
void add_csv_flag(Command& command, bool& json, const std::vector<std::string>& path);

}  // namespace tokwatt::cli
