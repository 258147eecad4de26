#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"
#include "planner/search/resolve.hpp"

// The files that a question names, which the planner cannot read itself.
namespace tokwatt::calibrate {

inline constexpr std::size_t max_planner_file_bytes = 16 * mebibyte;

/// What ModelOpt, AutoGPTQ and AutoAWQ leave beside a config.json.
inline constexpr std::array<std::string_view, 3> quantiser_files{"hf_quant_config.json", "quantize_config.json",
                                                                 "quant_config.json"};

/// The disk, under the copies that a run kept or that came from the hub.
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
