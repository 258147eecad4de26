#include "run/defaults_file.hpp"

#include <algorithm>
#include <array>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/json.hpp"

namespace tokwatt::run {
namespace {

using analysis::Defaults;

constexpr const char* format_name = "tokwatt-defaults";
constexpr int format_version = 1;
constexpr double longest_s = 7 * 86400;

struct DefaultsField {
  std::string_view name;
  std::optional<double> Defaults::* member;
  double shortest_s;
};

constexpr std::array<DefaultsField, 5> defaults_fields{{{"window_s", &Defaults::window_s, 0.1},
                                                        {"ramp_s", &Defaults::ramp_s, 0},
                                                        {"fixed_warmup_s", &Defaults::fixed_warmup_s, 0},
                                                        {"warm_fixed_warmup_s", &Defaults::warm_fixed_warmup_s, 0},
                                                        {"warmup_timeout_s", &Defaults::warmup_timeout_s, 0.1}}};

}  // namespace

Defaults read_defaults(const std::filesystem::path& file) {
  const std::string origin = printable(file.string());
  const Json json = parse_json(read_file(file, mebibyte), origin);
  if (!json.is_object() || json.value("format", Json()) != format_name) {
    throw InputError(
        formatted("{} is not a file of tokwatt defaults. A study writes one with --defaults-out.", origin));
  }
  if (json.value("version", Json()) != format_version) {
    throw InputError(
        formatted("{} is not of version {}, the only one that this tokwatt reads.", origin, format_version));
  }
  Defaults defaults;
  for (const auto& [name, value] : json.items()) {
    if (name == "format" || name == "version" || value.is_null()) continue;
    const auto field = std::ranges::find(defaults_fields, name, &DefaultsField::name);
    if (field == defaults_fields.end())
      throw InputError(formatted("{} has the unknown field '{}'. Remove or correct it.", origin, printable(name)));
    if (!value.is_number() || value < field->shortest_s || value > longest_s) {
      throw InputError(formatted("{}: {} must be a number of seconds from {:g} to {:g}.", origin, name,
                                 field->shortest_s, longest_s));
    }
    defaults.*field->member = value.get<double>();
  }
  return defaults;
}

void merge_defaults(const std::filesystem::path& file, const Defaults& defaults) {
  const Defaults kept = std::filesystem::exists(file) ? read_defaults(file) : Defaults();
  Json json = {{"format", format_name}, {"version", format_version}};
  for (const DefaultsField& field : defaults_fields) {
    const std::optional<double> value = defaults.*field.member ? defaults.*field.member : kept.*field.member;
    if (value) json[std::string(field.name)] = *value;
  }
  write_file(file, json_text(json) + "\n");
}

}  // namespace tokwatt::run
