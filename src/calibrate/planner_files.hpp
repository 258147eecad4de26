#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "planner/search/resolve.hpp"

// The files that a question names, which the planner cannot read itself.
namespace tokwatt::calibrate {

/// The disk, under the copies that a run kept.
struct Files {
  std::map<std::string, std::string> kept;  ///< text by path

  [[nodiscard]] bool exists(const std::filesystem::path& path) const;
  [[nodiscard]] std::string text(const std::filesystem::path& path) const;
};

/// The built-in catalog, then each --catalog file, then each --set whose name has a dot ("ID.FIELD=VALUE").
/// Names without one are the planner's constants, and are left to it.
catalog::Catalog load_catalog(const std::vector<std::string>& paths, const std::vector<std::string>& settings,
                              const Files& files = {});

/// --model: a catalog id, a Hugging Face name that the catalog knows, a config.json, its folder, or flat fields.
catalog::Entry load_description(const catalog::Catalog& catalog, const std::string& name, const Files& files = {});

/// --constants and --set: a shipped set by name, or a file.
planner::ConstantSet load_constants(const planner::Question& request, const Files& files = {});

/// Reads the files that the request names.
planner::Inputs load_inputs(const planner::Question& request, const Files& files = {});

}  // namespace tokwatt::calibrate
