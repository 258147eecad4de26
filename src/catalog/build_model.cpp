#include "catalog/build_model.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "catalog/mixers.hpp"

namespace tokwatt::catalog {
namespace {

struct LayerShape {
  char mixer;
  char ffn;
  LayerStorage storage;
  bool own_indexer = true;

  bool operator==(const LayerShape&) const = default;
};

std::optional<double> optional_number(const Entry& model, std::string_view field) { return model.figure(field).value; }

double matrices_per_mlp(const Entry& model) { return model.flag("ungated_ffn") ? 2 : 3; }

void add_experts(LayerGroup& layer, const Entry& model, const LayerStorage& storage) {
  const double hidden = model.number("hidden");
  const double count = model.number("experts");
  const double per_token = model.number("experts_per_token");
  const double width = model.number("expert_width");
  const double input_width = model.number_or("expert_input_width", hidden);
  if (per_token > count) {
    throw InputError(formatted("a token cannot use {} of {} experts. Check experts_per_token.", per_token, count));
  }
  layer.experts = {.count = static_cast<int>(count),
                   .per_token = static_cast<int>(per_token),
                   .width = static_cast<int>(std::lround(width)),
                   .input_width = static_cast<int>(input_width),
                   .each = storage[Part::expert].of(matrices_per_mlp(model) * input_width * width)};
  const double latent_projections = model.has("expert_input_width") ? 2 * hidden * input_width : 0;
  layer.dense.push_back(storage.plain.of(hidden * count + latent_projections, 1));
  if (const double shared_width = model.number_or("shared_width", 0); shared_width > 0) {
    layer.experts.beside_shared = true;
    layer.dense.push_back(storage[Part::shared].of(matrices_per_mlp(model) * hidden * shared_width));
  }
}

LayerGroup build_layer(const Entry& model, const LayerShape& shape) {
  const double hidden = model.number("hidden");
  LayerGroup layer{.count = 1, .blocks = (shape.mixer != '-') + (shape.ffn != '-')};
  add_mixer(layer, shape.mixer, model, shape.storage, shape.own_indexer);
  if (shape.ffn == 'E') add_experts(layer, model, shape.storage);
  if (shape.ffn == 'D') {
    layer.mlp_width = static_cast<int>(std::lround(model.number("ffn_width")));
    layer.dense.push_back(shape.storage[Part::mlp].of(matrices_per_mlp(model) * hidden * model.number("ffn_width")));
  }
  layer.dense.push_back(shape.storage.plain.of(layer.blocks * hidden + model.number_or("residual_parameters", 0), 1));
  return layer;
}

std::vector<LayerGroup> build_layers(const Entry& model, const LayerLetters& letters, const Recipe& recipe) {
  const std::string indexers = model.text("indexers");
  if (indexers.find_first_not_of("FS") != std::string::npos)
    throw InputError(formatted("{}.indexers may hold only the letters F and S.", model.id));
  std::vector<LayerShape> shapes;
  std::vector<LayerGroup> groups;
  for (std::size_t index = 0; index < letters.mixers.size(); ++index) {
    const LayerShape shape{letters.mixers[index], letters.ffns[index], recipe.layer(static_cast<int>(index)),
                           indexers.empty() || indexers[index % indexers.size()] == 'F'};
    const auto seen = std::find(shapes.begin(), shapes.end(), shape);
    if (seen != shapes.end()) {
      ++groups[seen - shapes.begin()].count;
    } else {
      shapes.push_back(shape);
      groups.push_back(build_layer(model, shape));
    }
  }
  return groups;
}

/// Its layer stands behind a projection of two hidden states.
LayerGroup build_mtp(const Entry& model, const LayerLetters& letters, const Recipe& recipe) {
  const LayerLetters own = mtp_letters(letters);
  const LayerStorage storage = recipe.mtp(static_cast<int>(letters.mixers.size()) - 1);
  LayerGroup module = build_layer(model, {own.mixers[0], own.ffns[0], storage});
  module.dense.push_back(storage.plain.of(2 * model.number("hidden") * model.number("hidden")));
  return module;
}

Model count_layers(const Entry& model, const Recipe& recipe) {
  const LayerLetters letters = layer_letters(model);
  const double hidden = model.number("hidden");
  const double vocab = model.number("vocab");
  const bool tied = model.flag("tied_embeddings");
  Model built{.hidden = static_cast<int>(hidden),
              .vocab = static_cast<int>(vocab),
              .layers = build_layers(model, letters, recipe),
              .embedding = recipe.embedding.of(hidden * vocab),
              .lm_head = (tied ? recipe.embedding : recipe.lm_head).of(hidden * vocab),
              .tied_embeddings = tied,
              .final_norm = recipe.plain.of(hidden, 1)};
  if (model.flag("mtp")) built.mtp = {build_mtp(model, letters, recipe)};
  return built;
}

/// Sets `field` so that `size` comes to `wanted`. Every size is linear in a width, so two counts fix it.
template <typename Size>
void solve_width(Entry& model, const Recipe& recipe, const char* field, double wanted, Size size) {
  const auto size_at = [&](double width) {
    model.fields[field] = width;
    return size(count_layers(model, recipe));
  };
  const double least = size_at(0);
  const double width = (wanted - least) / (size_at(1) - least);
  // A card's round figures may fall a little short of the layers that it describes.
  const bool rounded_down = std::string_view(field) == "shared_width" && wanted >= 0.98 * least;
  if (!(width < 1e9) || (width <= 0 && !rounded_down)) {
    throw InputError(
        formatted("no {} gives this model its parameter counts: without it they come to {:.4g}, against "
                  "{:.4g}. Check parameters and active_parameters (write 7e9, not 7), and the other sizes.",
                  field, least, wanted));
  }
  model.fields[field] = std::max(width, 0.0);
}

/// A model that is typed in flat gives its parameter counts in place of its widths.
void solve_widths(Entry& model, const Recipe& recipe) {
  const double total = model.number("parameters");
  const auto all = [](const Model& built) { return built.parameters(); };
  if (layer_letters(model).ffns.find('E') == std::string::npos) {
    if (model.number_or("active_parameters", total) != total) (void)model.number("experts");
    return solve_width(model, recipe, "ffn_width", total, all);
  }
  if (model.has("active_parameters") || !model.has("expert_width")) {
    const auto idle = [](const Model& built) { return built.parameters() - built.active_parameters(); };
    solve_width(model, recipe, "expert_width", total - model.number("active_parameters"), idle);
  }
  solve_width(model, recipe, "shared_width", total, all);
}

void add_lookup_tables(Model& built, const Entry& model, const Recipe& recipe) {
  const double parameters = model.number_or("table_parameters", 0);
  // Quantised builds keep the tables in FP8.
  const Storage storage = is_16_bit(recipe.main.format) ? recipe.plain : Storage{Format::fp8, true, 1};
  if (model.flag("tables_on_gpu")) {
    built.lookup_tables = storage.of(parameters);
  } else if (parameters > 0) {
    built.warnings.push_back(
        {"tables_offloaded",
         formatted("The model's {:.1f} GiB of n-gram tables are taken to be offloaded to host memory "
                   "or disk. To keep them on the GPUs, pass --set model.tables_on_gpu=true.",
                   storage.of(parameters).bytes / (1 << 30))});
  }
}

/// A part whose size is not known is left out, with a warning: the rest of the plan is still worth having.
void add_other_parts(Model& built, const Entry& model, const Recipe& recipe) {
  const auto counted = [&](const char* field, const char* name) {
    const Figure parameters = model.figure(field);
    if (model.has(field) && !parameters.value) {
      built.warnings.push_back(
          {"part_not_counted", formatted("The weights leave out {}, because {}. Add it with --set model.{}=COUNT.",
                                         name, printable(parameters.reason), field)});
    }
    return recipe.plain.of(parameters.value.value_or(0));
  };
  built.vision = counted("vision_parameters", "the image encoder");
  built.audio = counted("audio_parameters", "the audio encoder");
  built.other_parts = counted("other_parameters", "an encoder");
  if (const std::string clauses = model.text("not_understood"); !clauses.empty()) {
    built.warnings.push_back(
        {"not_understood", formatted("The model's size may be wrong: {}. Compare it with the checkpoint's files, and "
                                     "correct it with --set model.FIELD=VALUE.",
                                     clauses)});
  }
}

Model::Needs needs_of(const Entry& model) {
  Model::Needs needs{.remote_code = model.flag("remote_code"),
                     .bf16 = model.flag("needs_bf16"),
                     .whole_item_tokens = static_cast<int>(model.number_or("whole_item_tokens", 0)),
                     .config_section = model.text("config_section")};
  if (model.has("stated_context")) needs.stated_context = static_cast<int>(model.number("stated_context"));
  return needs;
}

/// Catches what config.json does not tell: some quantisers spare layers and list none.
void compare_with_files(Model& built, const Entry& model) {
  if (!model.has("checkpoint_bytes")) return;
  constexpr double tolerance = 0.05;
  const double stored = model.number("checkpoint_bytes");
  // Files may also hold what is not loaded: an MTP module, offloaded tables and a second copy of a tied embedding.
  double most = built.bytes() + 2 * model.number_or("table_parameters", 0);
  for (const LayerGroup& module : built.mtp) most += module.bytes();
  if (built.tied_embeddings) most += built.embedding.bytes;
  const auto explains = [&](double scale) {
    return stored >= (1 - tolerance) * scale * built.bytes() && stored <= (1 + tolerance) * scale * most;
  };
  const bool halved_on_load = is_16_bit(built.format) && explains(2);
  if (explains(1) || halved_on_load) return;
  built.warnings.push_back(
      {"size_differs", formatted("The checkpoint's index lists {:.2f} GiB of tensors, and its config accounts for "
                                 "{:.2f}. The plan uses the latter: correct it with --set model.FIELD=VALUE.",
                                 stored / (1 << 30), built.bytes() / (1 << 30))});
}

}  // namespace

LayerLetters mtp_letters(const LayerLetters& letters) {
  const auto last_not_of = [](const std::string& pattern, const char* skipped) {
    const std::size_t at = pattern.find_last_not_of(skipped);
    return at == std::string::npos ? pattern.back() : pattern[at];
  };
  const char mixer = last_not_of(letters.mixers, "LM-");
  return {std::string(1, mixer == 'Q' || mixer == 'H' ? 'W' : mixer), std::string(1, last_not_of(letters.ffns, "-"))};
}

LayerLetters layer_letters(const Entry& description) {
  const auto layers = static_cast<std::size_t>(description.number("layers"));
  const auto repeated = [&](const char* field, const char* usual) {
    const std::string given = description.text(field);
    std::string letters;
    while (letters.size() < layers) letters += given.empty() ? usual : given;
    return letters.substr(0, layers);
  };
  LayerLetters letters{repeated("mixers", description.has("kv_rank") ? "A" : "F"),
                       repeated("ffns", description.has("experts") ? "E" : "D")};
  const auto dense_layers = static_cast<std::size_t>(description.number_or("dense_layers", 0));
  std::fill_n(letters.ffns.begin(), std::min(dense_layers, layers), 'D');
  if (letters.ffns.find_first_not_of("DE-") != std::string::npos) {
    throw InputError(formatted("{}.ffns may hold only the letters D, E and -.", description.id));
  }
  return letters;
}

Model build_model(Entry description, const FormatSizes& sizes) {
  const Recipe recipe(description, sizes);
  if (description.has("parameters")) solve_widths(description, recipe);
  Model built = count_layers(description, recipe);
  built.name = description.text("name").empty() ? description.id : description.text("name");
  built.id = description.id == "model" ? built.name : description.id;
  built.repository = description.text("repository");
  if (description.has("max_context")) built.max_context = static_cast<int>(description.number("max_context"));
  built.format = built.checkpoint_format = recipe.main.format;
  if (const std::string kv = description.text("kv_format"); !kv.empty()) built.checkpoint_kv_format = format_named(kv);
  if (description.has("weight_block")) built.weight_block = static_cast<int>(description.number("weight_block"));
  built.needs = needs_of(description);
  add_other_parts(built, description, recipe);
  add_lookup_tables(built, description, recipe);
  compare_with_files(built, description);
  const double rotary_dim = description.number_or("rope_dim", description.number_or("head_dim", 0));
  built.rotary_table_bytes = 2.0 * built.max_context.value_or(0) * rotary_dim;
  built.nominal_parameters = optional_number(description, "nominal_parameters");
  built.nominal_active_parameters = optional_number(description, "nominal_active_parameters");
  if (const std::string caution = description.text("caution"); !caution.empty()) {
    built.warnings.push_back({"model_caution", caution});
  }
  if (description.has("window") && description.text("mixers").find_first_of("SCWQH") == std::string::npos) {
    built.warnings.push_back({"window_unused",
                              "The model has a window, but no layer slides. Say which do, as in "
                              "--set model.mixers=SSSF."});
  }
  return built;
}

}  // namespace tokwatt::catalog
