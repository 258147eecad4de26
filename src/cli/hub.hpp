#pragma once

#include <string>

#include "calibrate/planner_files.hpp"

namespace tokwatt::cli {

/// For a `model` of the form org/name that is neither on disk nor in the catalog: its config.json and any quantiser's
/// file, as if they lay in a folder of that name. They come from Hugging Face's cache, or else from the hub, and are
/// not stored. For any other model, no files. Throws InputError, or RunError if the hub cannot be reached.
calibrate::Files hub_files(const catalog::Catalog& catalog, const std::string& model);

}  // namespace tokwatt::cli
