#include "calibrate/planner_files.hpp"

#include <filesystem>
#include <istream>

#include "base/format.hpp"
#include "catalog/fields.hpp"
#include "catalog/hf_config.hpp"
#include "recording/text_file.hpp"

namespace tokwatt::calibrate {
namespace {

namespace fs = std::filesystem;

/// An index names every tensor, and may be tens of megabytes long. Its total comes first.
std::optional<double> indexed_bytes(const fs::path& index) {
  std::error_code ignored;
  if (!fs::is_regular_file(index, ignored)) return std::nullopt;
  std::string head(4096, '\0');
  recording::open_text_file(index)->read(head.data(), static_cast<std::streamsize>(head.size()));
  const std::size_t start = head.find_first_of("0123456789", head.find("\"total_size\""));
  if (start == std::string::npos) return std::nullopt;
  const auto bytes = parse_number(head.substr(start, head.find_first_not_of("0123456789", start) - start));
  return bytes >= 1 && bytes <= 1e15 ? bytes : std::nullopt;
}

catalog::Entry read_model_at(const fs::path& path, const Files& files) {
  std::error_code ignored;
  const bool folder = fs::is_directory(path, ignored) || files.exists(path / "config.json");
  const fs::path file = folder ? path / "config.json" : path;
  // A file of another name is not a checkpoint's own, so its neighbours say nothing about it.
  const bool in_checkpoint = file.filename() == "config.json";
  std::string quantisation;
  for (const std::string_view name : quantiser_files) {
    const fs::path beside = file.parent_path() / name;
    if (in_checkpoint && quantisation.empty() && files.exists(beside)) quantisation = files.text(beside);
  }
  catalog::Entry model = catalog::read_model_file(files.text(file), printable(file.string()), quantisation);
  if (!in_checkpoint) return model;
  catalog::assign(model, "repository", file.has_parent_path() ? file.parent_path().string() : ".");
  if (const auto bytes = indexed_bytes(file.parent_path() / "model.safetensors.index.json"))
    catalog::assign(model, "checkpoint_bytes", *bytes);
  return model;
}

}  // namespace

bool Files::exists(const fs::path& path) const {
  std::error_code ignored;
  return kept.contains(path.string()) || fs::exists(path, ignored);
}

std::string Files::text(const fs::path& path) const {
  const auto copy = kept.find(path.string());
  return copy != kept.end() ? copy->second : recording::read_text(path, max_planner_file_bytes);
}

catalog::Catalog load_catalog(const std::vector<std::string>& paths, const std::vector<std::string>& settings,
                              const Files& files) {
  catalog::Catalog catalog = catalog::Catalog::built_in();
  for (const std::string& file : paths) catalog.merge(files.text(file), printable(file));
  for (const std::string& setting : settings) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos) {
      throw InputError(formatted("--set takes NAME=VALUE, not \"{}\".", printable(setting, 100)));
    }
    const std::string name = setting.substr(0, equals);
    if (name.find('.') != std::string::npos) catalog.set(name, setting.substr(equals + 1));
  }
  return catalog;
}

catalog::Entry load_description(const catalog::Catalog& catalog, const std::string& name, const Files& files) {
  const bool known = catalog.find(catalog::Kind::model, name) != nullptr;
  // As for vLLM, a checkpoint on disk comes before a name.
  const bool on_disk = files.exists(fs::path(name) / "config.json") || (!known && files.exists(name));
  if (on_disk || name.ends_with(".json") || name.starts_with('/') || name.starts_with('.'))
    return read_model_at(name, files);
  try {
    return catalog.description(name);
  } catch (const InputError& error) {
    if (name.find('=') != std::string::npos) throw;
    throw InputError(
        formatted("{} For any other model, pass its config.json or its org/name on Hugging Face.", error.what()));
  }
}

planner::ConstantSet load_constants(const planner::Question& request, const Files& files) {
  const std::string name = request.constants.value_or("default");
  const bool like_a_file = name.find_first_of("./") != std::string::npos || files.exists(name);
  planner::ConstantSet constants = planner::is_shipped_constants(name) || !like_a_file
                                       ? planner::shipped_constants(name)
                                       : planner::read_constants(files.text(name), printable(name));
  constants.apply(request.set);
  return constants;
}

planner::Inputs load_inputs(const planner::Question& request, const Files& files) {
  if (!request.model)
    throw InputError(
        "no model is chosen. Pass --model with an id (`tokwatt catalog models` lists them) or a config.json.");
  planner::Inputs inputs{.request = request,
                         .catalog = load_catalog(request.catalog, request.set, files),
                         .constants = load_constants(request, files)};
  inputs.description = load_description(inputs.catalog, *request.model, files);
  inputs.model = inputs.catalog.model(*inputs.description, planner::weights_of(request));
  return inputs;
}

}  // namespace tokwatt::calibrate
