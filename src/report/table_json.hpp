#pragma once

#include <string>
#include <vector>

#include "base/json_fwd.hpp"

// Tables out of the commands' JSON documents, so that the two never disagree. A table is a list of flat objects.
namespace tokwatt::report {

/// The items of the list at `path`, each with the fields of the list items that hold it; an object there is one row.
/// A nested field is named by its path, as in `change_low`. Lists of objects are left out.
Json flat_rows(const Json& document, const std::vector<std::string>& path);

/// A row for each level of a result, with the same columns whatever was measured.
Json level_rows(const Json& result);

/// The table of whichever kind of study `study run` concluded, or the cells of a dry run.
Json study_rows(Json study);

/// An unknown is an empty cell.
std::string csv_of(const Json& rows);

}  // namespace tokwatt::report
