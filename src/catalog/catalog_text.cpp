#include "catalog/catalog_text.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "catalog/fields.hpp"
#include "catalog/words.hpp"

namespace tokwatt::catalog {
namespace {

using Row = std::vector<std::string>;

constexpr double gibibyte = 1 << 30;

std::string value_text(const Entry& entry, std::string_view field) {
  const auto found = entry.fields.find(field);
  if (found == entry.fields.end()) return "-";
  if (const auto* number = std::get_if<double>(&found->second)) return formatted("{:.13g}", *number);
  if (const auto* flag = std::get_if<bool>(&found->second)) return *flag ? "true" : "false";
  if (const auto* text = std::get_if<std::string>(&found->second)) return *text;
  return "unknown";
}

std::string count_text(double parameters) {
  return parameters < 1e9 ? formatted("{:.1f} M", parameters / 1e6) : formatted("{:.2f} B", parameters / 1e9);
}

std::string formats_text(const LayerGroup& layer) {
  Row names;
  const auto add = [&](const Weights& weights) {
    const std::string name(name_of(weights.format));
    const bool counts = weights.parameters > layer.active_parameters() / 20;  // Not the norms and the router.
    if (counts && std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
  };
  std::for_each(layer.dense.begin(), layer.dense.end(), add);
  add(layer.experts.each);
  return joined(names, "+");
}

Row model_row(const Catalog& catalog, const std::string& id) {
  try {
    const Model model = catalog.model(id);
    Row mixers;
    for (const LayerGroup& layer : model.layers) {
      const std::string name(name_of(layer.attention.kind));
      if (name != "none" && std::find(mixers.begin(), mixers.end(), name) == mixers.end()) mixers.push_back(name);
    }
    return {id,
            count_text(model.parameters()),
            count_text(model.active_parameters()),
            std::string(name_of(model.format)),
            formatted("{:.1f}", model.bytes() / gibibyte),
            model.max_context ? std::to_string(*model.max_context) : "-",
            joined(mixers, "+")};
  } catch (const InputError& error) {
    return {id, error.what()};
  }
}

Row listed_fields(Kind kind) {
  if (kind == Kind::gpu)
    return {"memory_gb", "bandwidth_gb_per_s", "bf16_tflops", "fp8_tflops", "fp4_tflops", "tdp_w", "link"};
  if (kind == Kind::box) return {"gpus", "gpu", "nics", "nic", "power_w", "name"};
  if (kind == Kind::preset) return {"name"};
  if (kind == Kind::format) return {"bytes_per_parameter", "name"};
  if (kind == Kind::nic) return {"bandwidth_gb_per_s", "fabric", "name"};
  return {"bandwidth_gb_per_s", "latency_us", "name"};
}

}  // namespace

std::string columns_text(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    // A row's last cell may run on, so that a remark does not widen its column.
    for (std::size_t at = 0; at + 1 < row.size(); ++at) widths[at] = std::max(widths[at], row[at].size());
  }
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t at = 0; at < row.size(); ++at) {
      text += row[at] + (at + 1 < row.size() ? std::string(widths[at] + 2 - row[at].size(), ' ') : "");
    }
    text += '\n';
  }
  return text;
}

std::string list_text(const Catalog& catalog, Kind kind) {
  const Row fields =
      kind == Kind::model ? Row{"parameters", "active", "format", "GiB", "context", "attention"} : listed_fields(kind);
  std::vector<Row> rows{{std::string(plural_of(kind))}};
  rows.front().insert(rows.front().end(), fields.begin(), fields.end());
  for (const Entry& entry : catalog.entries()) {
    if (entry.kind != kind) continue;
    Row& row = rows.emplace_back(Row{entry.id});
    if (kind == Kind::model) {
      row = model_row(catalog, entry.id);
    } else if (!entry.text("not_modelled").empty()) {
      row.push_back("not modelled: " + entry.text("not_modelled"));
    } else {
      for (const std::string& field : fields) row.push_back(value_text(entry, field));
    }
  }
  return columns_text(rows);
}

std::string fields_text(Kind kind) {
  std::vector<Row> rows{{std::string(plural_of(kind))}};
  for (const std::span<const Field> fields : {common_fields(), fields_of(kind)}) {
    for (const Field& field : fields) rows.push_back({"  " + std::string(field.name), std::string(field.help)});
  }
  return columns_text(rows);
}

std::string entry_text(const Entry& entry) {
  std::vector<Row> rows;
  for (const Field& field : fields_of(entry.kind)) {
    if (!entry.has(field.name)) continue;
    const auto* unknown = std::get_if<Unknown>(&entry.fields.find(field.name)->second);
    Row& row = rows.emplace_back(Row{"  " + std::string(field.name), value_text(entry, field.name)});
    if (unknown != nullptr) row.back() += ": " + unknown->reason;
    if (row.back().size() <= 16) row.emplace_back(field.help);
  }
  for (const char* field : {"aliases", "note"}) {
    if (entry.has(field)) rows.push_back({std::string("  ") + field, entry.text(field)});
  }
  for (const std::string& url : split(entry.text("source"), ' ')) rows.push_back({"  source", url});
  return formatted("{}: {}\n{}", entry.id, entry.text("name"), columns_text(rows));
}

std::string model_text(const Model& model) {
  std::vector<Row> rows{{"part", "experts", "parameters", "format", "GiB", "cache at 16 bits, all such layers"}};
  for (const LayerGroup& layer : model.layers) {
    const Attention& attention = layer.attention;
    const double per_token =
        attention.entries_per_token * attention.entry_bytes(2, 1) + attention.index_bytes_per_token;
    const double per_request = attention.window_tokens * attention.entry_bytes(2, 1) + attention.state_bytes;
    Row cache;
    if (per_token > 0) cache.push_back(formatted("{:.0f} B a token", layer.count * per_token));
    if (per_request > 0)
      cache.push_back(formatted("{:.1f} MiB a request at most", layer.count * per_request / (1 << 20)));
    rows.push_back({formatted("{} x {}", layer.count, attention.kind == Mixer::none ? "MLP" : name_of(attention.kind)),
                    layer.experts.count > 0 ? formatted("{} of {}", layer.experts.per_token, layer.experts.count) : "-",
                    count_text(layer.count * layer.parameters()), formats_text(layer),
                    formatted("{:.2f}", layer.count * layer.bytes() / gibibyte),
                    cache.empty() ? "-" : joined(cache, ", ")});
  }
  const auto add = [&](const char* name, const Weights& weights) {
    if (weights.parameters == 0) return;
    rows.push_back({name, "-", count_text(weights.parameters), std::string(name_of(weights.format)),
                    formatted("{:.2f}", weights.bytes / gibibyte), "-"});
  };
  add(model.tied_embeddings ? "embedding = lm_head" : "embedding", model.embedding);
  if (!model.tied_embeddings) add("lm_head", model.lm_head);
  add("image encoder", model.vision);
  add("audio encoder", model.audio);
  add("other parts", model.other_parts);
  add("n-gram tables", model.lookup_tables);
  return columns_text(rows) +
         formatted("The language model has {} parameters, {} active. All weights take {:.2f} GiB.\n",
                   count_text(model.parameters()), count_text(model.active_parameters()), model.bytes() / gibibyte);
}

}  // namespace tokwatt::catalog
