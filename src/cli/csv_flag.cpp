#include "cli/csv_flag.hpp"

#include "cli/output.hpp"
#include "report/table_json.hpp"

namespace tokwatt::cli {

void add_csv_flag_for(Command& command, bool& json, const std::function<Json(const Json&)>& rows_of) {
  const auto choose = [&json, rows_of] {
    json = true;
    print_json_as([rows_of](const Json& result) { return report::csv_of(rows_of(result)); });
  };
  command.form("--csv", choose, "Print the table as CSV, unrounded");
}

void add_csv_flag(Command& command, bool& json, const std::vector<std::string>& path) {
  add_csv_flag_for(command, json, [path](const Json& result) { return report::flat_rows(result, path); });
}

}  // namespace tokwatt::cli
