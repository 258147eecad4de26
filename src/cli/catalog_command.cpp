#include <filesystem>
#include <memory>

#include "base/format.hpp"
#include "base/json.hpp"
#include "calibrate/planner_files.hpp"
#include "catalog/catalog_json.hpp"
#include "catalog/catalog_text.hpp"
#include "cli/commands.hpp"
#include "cli/csv_flag.hpp"
#include "cli/hub.hpp"
#include "cli/output.hpp"
#include "report/table_json.hpp"

namespace tokwatt::cli {
namespace {

using catalog::Catalog;
using catalog::Entry;
using catalog::Kind;

struct CatalogOptions {
  std::string subject;
  std::optional<std::string> weights;
  std::vector<std::string> files;
  std::vector<std::string> settings;
  bool fields = false;
  bool json = false;
};

std::optional<Kind> kind_named(const std::string& word) {
  if (word == "nodes" || word == "node") return Kind::box;
  for (const Kind kind : catalog::all_kinds) {
    if (word == plural_of(kind) || word == name_of(kind)) return kind;
  }
  return std::nullopt;
}

/// Not a path, a Hugging Face name or a typed-in model.
bool is_plain_word(const std::string& subject) {
  std::error_code ignored;
  return subject.find_first_of("/=") == std::string::npos && !subject.ends_with(".json") && subject != "custom" &&
         !std::filesystem::exists(subject, ignored);
}

void list(const Catalog& catalog, std::optional<Kind> only, const CatalogOptions& options) {
  Json json = options.fields ? catalog::fields_json() : catalog::catalog_json(catalog);
  std::vector<std::string> sections;
  for (const Kind kind : catalog::all_kinds) {
    if (only && kind != *only) {
      json.erase(std::string(plural_of(kind)));
    } else {
      sections.push_back(options.fields ? catalog::fields_text(kind) : catalog::list_text(catalog, kind));
    }
  }
  if (options.json) return print_json(json);
  print_text(joined(sections, "\n") +
             (options.fields ? "" : "\n`tokwatt catalog ID` shows an entry's figures and sources.\n"));
}

void show_model(const Catalog& catalog, const CatalogOptions& options) {
  const Entry description = calibrate::load_description(catalog, options.subject, hub_files(catalog, options.subject));
  const auto weights = options.weights ? std::optional(catalog::format_named(*options.weights)) : std::nullopt;
  const catalog::Model model = catalog.model(description, weights);
  if (!options.json)
    return print_text(catalog::entry_text(description) + "\n" + catalog::model_text(model), model.warnings);
  print_json({{"kind", "model"}, {"entry", catalog::entry_json(description)}, {"model", catalog::model_json(model)}},
             model.warnings);
}

Exit run_catalog(const CatalogOptions& options) {
  for (const std::string& setting : options.settings) {
    if (setting.substr(0, setting.find('=')).find('.') == std::string::npos) {
      throw InputError(formatted("--set takes ID.FIELD=VALUE here, not \"{}\".", printable(setting, 100)));
    }
  }
  const Catalog catalog = calibrate::load_catalog(options.files, options.settings);
  const Entry* entry = catalog.find(options.subject);
  if (const std::optional<Kind> kind = kind_named(options.subject); kind || options.subject.empty()) {
    list(catalog, kind, options);
  } else if (entry != nullptr && options.fields) {
    list(catalog, entry->kind, options);
  } else if (entry == nullptr && is_plain_word(options.subject)) {
    throw InputError(formatted("the catalog has no \"{}\". The nearest are {}.", printable(options.subject, 100),
                               catalog.nearest_ids(options.subject)));
  } else if (entry == nullptr || entry->kind == Kind::model) {
    show_model(catalog, options);
  } else if (options.json) {
    print_json({{"kind", std::string(name_of(entry->kind))}, {"entry", catalog::entry_json(*entry)}});
  } else {
    print_text(catalog::entry_text(*entry));
  }
  return Exit::done;
}

}  // namespace

void add_catalog_command(Command& root) {
  const auto options = std::make_shared<CatalogOptions>();
  Command command =
      root.subcommand("catalog", "List the models and hardware that the planner knows, with their sources");
  command
      .option("subject", options->subject,
              "models, gpus, nodes, links, nics, fabrics, formats or presets; an id; org/name; or a config.json "
              "(default: list all)")
      .option("--weights", options->weights, "Count a model's bytes in this format (default: the checkpoint's)")
      .flag("--fields", options->fields, "List the fields that a catalog file or --set can give")
      .repeated("--catalog", options->files, "A JSON file of entries to add or override")
      .repeated("--set", options->settings, "ID.FIELD=VALUE: override one figure")
      .flag("--json", options->json, "Print JSON; a listing is itself a catalog file");
  add_csv_flag_for(command, options->json, [options](const Json& listing) {
    const std::optional<Kind> kind = kind_named(options->subject);
    if (!kind) throw InputError("--csv needs one kind of entry, as in `tokwatt catalog gpus --csv`.");
    return report::flat_rows(listing, {std::string(plural_of(*kind))});
  });
  command.action([options] { return run_catalog(*options); });
}

}  // namespace tokwatt::cli
