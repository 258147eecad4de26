#include "catalog/storage.hpp"

#include "base/format.hpp"
#include "catalog/words.hpp"

namespace tokwatt::catalog {
namespace {

Storage storage_named(std::string_view name) {
  name = name.substr(0, name.find(size_mark));
  const bool marked = name.ends_with(weight_only_suffix);
  const Format format = format_named(marked ? name.substr(0, name.size() - weight_only_suffix.size()) : name);
  return {.format = format, .weight_only = marked || format == Format::int4};
}

std::optional<double> size_in_name(std::string_view name) {
  const std::size_t mark = name.find(size_mark);
  if (mark == std::string_view::npos) return std::nullopt;
  const std::optional<double> bytes = parse_number(name.substr(mark + 1));
  if (bytes >= 0.05 && bytes <= 8) return bytes;
  throw InputError(formatted("the format \"{}\" needs from 0.05 to 8 bytes per parameter after its {}.",
                             printable(name, 60), size_mark));
}

Storage main_storage(const Entry& description) {
  const std::string name = description.text("format");
  return name.empty() ? Storage{} : storage_named(name);
}

}  // namespace

std::string_view field_of(Part part) {
  constexpr std::array fields{"attention_format", "output_format", "mlp_format", "shared_format", "expert_format"};
  return fields[static_cast<std::size_t>(part)];
}

Format main_format(const Entry& description) { return main_storage(description).format; }

Recipe::Recipe(const Entry& description, const FormatSizes& sizes) : main(main_storage(description)) {
  const auto sized = [&](std::string_view name) {
    Storage storage = storage_named(name);
    const double usual = sizes[static_cast<std::size_t>(storage.format)];
    storage.bytes_per_parameter = size_in_name(name).value_or(
        storage.format == main.format ? description.number_or("bytes_per_parameter", usual) : usual);
    return storage;
  };
  const auto listed = [&](std::string_view field, const std::vector<Storage>& absent) {
    std::vector<Storage> cycle;
    for (const std::string& name : split(description.text(field), ',')) cycle.push_back(sized(name));
    return cycle.empty() ? absent : cycle;
  };
  plain = sized(main.format == Format::fp16 ? "fp16" : "bf16");
  main = listed("format", {plain}).front();
  lm_head = listed("lm_head_format", {plain}).front();
  embedding = listed("embedding_format", {plain}).front();
  mtp_parts_ = listed("mtp_format", {});
  for (const Part part : all_parts) {
    cycles_[static_cast<std::size_t>(part)] =
        listed(field_of(part), part == Part::output ? cycles_.front() : std::vector{main});
  }
}

LayerStorage Recipe::mtp(int last_layer) const {
  LayerStorage storage = layer(last_layer);
  for (std::size_t part = 0; part < storage.parts.size() && !mtp_parts_.empty(); ++part)
    storage.parts[part] = mtp_parts_[part % mtp_parts_.size()];
  return storage;
}

LayerStorage Recipe::layer(int index) const {
  LayerStorage storage{.plain = plain};
  for (std::size_t part = 0; part < cycles_.size(); ++part)
    storage.parts[part] = cycles_[part][index % cycles_[part].size()];
  return storage;
}

void requantise(Entry& description, Format weights) {
  auto& fields = description.fields;
  if (description.has("format") && std::holds_alternative<Unknown>(fields["format"])) fields.erase("format");
  if (weights == main_format(description)) return;
  const std::string name(name_of(weights));
  const bool experts_only = (weights == Format::nvfp4 || weights == Format::mxfp4) &&
                            description.flag("fp4_experts_only") && description.has("experts");
  for (const Part part : all_parts) {
    std::vector<std::string> cycle = split(description.text(field_of(part)), ',');
    // What one quantised build of a model leaves at 16 bits is too sensitive for another to quantise.
    for (std::string& format : cycle) {
      if (is_16_bit(weights) || !is_16_bit(storage_named(format).format)) format = name;
    }
    fields[std::string(field_of(part))] = experts_only && part != Part::expert ? "bf16" : joined(cycle, ",");
  }
  fields["format"] = name;
  for (const char* field : {"bytes_per_parameter", "lm_head_format", "embedding_format", "mtp_format", "kv_format",
                            "weight_block", "checkpoint_bytes"}) {
    fields.erase(field);
  }
}

}  // namespace tokwatt::catalog
