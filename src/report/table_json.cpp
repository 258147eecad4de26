#include "report/table_json.hpp"

#include <algorithm>
#include <span>

#include "base/format.hpp"
#include "base/json.hpp"
#include "base/json_node.hpp"
#include "recording/csv_writer.hpp"

namespace tokwatt::report {
namespace {

std::string plain_value(const Json& value) { return value.is_string() ? value.get<std::string>() : json_text(value); }

void add_flat(Json& row, const Json& object, const std::string& prefix) {
  for (const auto& field : object.items()) {
    const Json& value = field.value();
    if (value.is_object()) {
      add_flat(row, value, prefix + field.key() + "_");
    } else if (!value.is_array()) {
      row[prefix + field.key()] = value;
    } else if (!value.empty() && std::all_of(value.begin(), value.end(), std::mem_fn(&Json::is_primitive))) {
      std::vector<std::string> items;
      for (const Json& item : value) items.push_back(plain_value(item));
      row[prefix + field.key()] = joined(items, "; ");
    }
  }
}

void add_flat_rows(Json& rows, const Json& holder, std::span<const std::string> path, const Json& inherited) {
  if (path.empty()) return rows.push_back(inherited);
  for (const JsonNode& item : JsonNode(holder)[path.front()].items()) {
    Json row = inherited;
    add_flat(row, *item.json(), "");
    add_flat_rows(rows, *item.json(), path.subspan(1), row);
  }
}

/// In the order first met. An object that is null in one row and has fields in another is no column itself.
std::vector<std::string> columns_of(const Json& rows) {
  Json known = Json::object();
  for (const Json& row : rows) {
    for (const auto& cell : row.items()) known[cell.key()] = known.value(cell.key(), false) || !cell.value().is_null();
  }
  std::vector<std::string> columns;
  for (const auto& column : known.items()) {
    const auto has_it = [&](const Json& row) { return row.contains(column.key()); };
    if (column.value() == true || std::all_of(rows.begin(), rows.end(), has_it)) columns.push_back(column.key());
  }
  return columns;
}

void add_bounds(Json& row, const std::string& name, const Json* value, const JsonNode& interval) {
  row[name] = value != nullptr ? *value : Json();
  row[name + "_low"] = interval["low"].number();
  row[name + "_high"] = interval["high"].number();
}

void add_copies(Json& row, const JsonNode& from, std::initializer_list<const char*> names,
                const std::string& prefix = "") {
  for (const char* name : names) row[prefix + name] = from[name] ? *from[name].json() : Json();
}

Json level_row(const JsonNode& level) {
  Json row = {{"level", *level["index"].json()}};
  add_copies(row, level, {"label", "rate", "concurrency", "valid"});
  std::vector<std::string> failed;
  for (const JsonNode& condition : level["conditions"].children()) {
    if (condition["met"].flag() == false) failed.push_back(condition["name"].text());
  }
  row["failed_conditions"] = joined(failed, " ");
  row["targets_met"] = level["goodput"]["met"].flag();
  add_copies(row, level["goodput"], {"attainment"});
  add_copies(row, level["requests"], {"ok", "failed", "empty", "unfinished"}, "requests_");
  add_copies(row, level,
             {"requests_per_s", "input_tokens_per_s", "output_tokens_per_s", "input_tokens_per_request",
              "output_tokens_per_request", "cached_share", "peak_concurrency"});
  const JsonNode energy = level["energy"];
  add_copies(row, energy,
             {"joules", "mean_power_w", "idle_power_w", "j_per_token", "j_per_request", "j_per_input_token"});
  for (const char* name : {"j_per_token_at_rate", "j_per_request_at_rate", "j_per_input_token_at_rate"})
    add_bounds(row, name, energy[name]["value"].json(), energy[name]);
  for (const std::string name : {"cost_per_million_tokens", "co2_g_per_million_tokens"})
    add_bounds(row, name, energy[name].json(), energy[name + "_interval"]);
  add_copies(row, level["conversations"], {"j_per_turn", "j_per_conversation"});
  for (const std::string latency : {"ttft", "tpot", "itl", "e2e"}) {
    for (const char* statistic : {"mean", "p50", "p90", "p99"})
      row[formatted("{}_{}_ms", latency, statistic)] = level[latency + "_ms"][statistic].number();
  }
  add_copies(row, level["warmup"], {"outcome", "seconds"}, "warmup_");
  return row;
}

/// A table travels without the warning that its figures are simulated.
Json marked_if_simulated(Json rows, const Json& document) {
  if (!document.contains("simulated")) return rows;
  for (Json& row : rows) row["simulated"] = document["simulated"];
  return rows;
}

}  // namespace

Json flat_rows(const Json& document, const std::vector<std::string>& path) {
  Json rows = Json::array();
  add_flat_rows(rows, document, path, Json::object());
  return marked_if_simulated(std::move(rows), document);
}

Json level_rows(const Json& result) {
  Json rows = Json::array();
  for (const JsonNode& level : JsonNode(result)["levels"].children()) rows.push_back(level_row(level));
  return marked_if_simulated(std::move(rows), result);
}

Json study_rows(Json study) {
  if (study.contains("rates")) return flat_rows(study, {"rates", "durations"});
  if (!study.contains("diffs")) return flat_rows(study, {"cells"});
  // In a comparison, `a` and `b` are the figures.
  for (Json& diff : study["diffs"])
    diff = Json{{"server_a", diff["a"]}, {"server_b", diff["b"]}, {"comparisons", diff["comparisons"]}};
  return flat_rows(study, {"diffs", "comparisons"});
}

std::string csv_of(const Json& rows) {
  const std::vector<std::string> columns = columns_of(rows);
  std::string text;
  const auto add_line = [&](const auto& cell_in) {
    for (const std::string& column : columns) {
      const Json cell = cell_in(column);
      if (cell.is_string()) {
        recording::append_csv_text(text, printable(cell.get<std::string>(), 10'000));
      } else if (const std::string spelt = json_text(cell); spelt != "null") {
        text += spelt;
      }
      text += &column == &columns.back() ? '\n' : ',';
    }
  };
  add_line([](const std::string& column) { return Json(column); });
  for (const Json& row : rows) add_line([&](const std::string& column) { return row.value(column, Json()); });
  return text;
}

}  // namespace tokwatt::report
