#pragma once

#include <optional>
#include <string>
#include <vector>

#include "planner/search/resolve.hpp"

// The files that a question names, which the planner cannot read itself.
namespace tokwatt::calibrate {

/// The built-in catalog, then each --catalog file, then each --set whose name has a dot ("ID.FIELD=VALUE").
/// Names without one are the planner's constants, and are left to it.
catalog::Catalog load_catalog(const std::vector<std::string>& files, const std::vector<std::string>& settings);

/// --model: a catalog id, a Hugging Face name that the catalog knows, a config.json, its folder, or flat fields.
catalog::Entry load_description(const catalog::Catalog& catalog, const std::string& name);
catalog::Model load_model(const catalog::Catalog& catalog, const std::string& name,
                          std::optional<catalog::Format> weights);

/// --constants and --set: a shipped set by name, or a file.
planner::ConstantSet load_constants(const planner::Question& request);

/// Reads the files that the request names.
planner::Inputs load_inputs(const planner::Question& request);

}  // namespace tokwatt::calibrate
