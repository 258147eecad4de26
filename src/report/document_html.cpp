#include <array>
#include <stdexcept>

#include "base/json.hpp"
#include "report/document.hpp"

// web/src/report/document.ts declares the same fields.
#define TOKWATT_TO_JSON(Type, ...)                                           \
  static void to_json(Json& nlohmann_json_j, const Type& nlohmann_json_t) {  \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, __VA_ARGS__)) \
  }

namespace tokwatt::report {

// NOLINTBEGIN(misc-use-anonymous-namespace): argument-dependent lookup does not look inside one.
static void to_json(Json& json, Tone tone) {
  json = std::array{"plain", "good", "warn", "bad"}.at(static_cast<std::size_t>(tone));
}

static void to_json(Json& json, Column::Kind kind) {
  json = std::array{"number", "short", "long"}.at(static_cast<std::size_t>(kind));
}

TOKWATT_TO_JSON(Cell, text, value, low, high, detail, tone, detail_value)
TOKWATT_TO_JSON(Column, label, unit, kind, detail_label)
TOKWATT_TO_JSON(DataTable, title, note, columns, rows, folded)
TOKWATT_TO_JSON(Axis, label, unit, scale, ticks)
TOKWATT_TO_JSON(Series, label, style, colour, x, y, low, high)
TOKWATT_TO_JSON(Rule, axis, value, label, strong)
TOKWATT_TO_JSON(Chart, title, note, x, y, series, rules)
TOKWATT_TO_JSON(Stretch, from_s, to_s, label)
TOKWATT_TO_JSON(TimeCharts, title, note, time_s, panels, levels, phases)
TOKWATT_TO_JSON(Headline, label, unit, figure)
TOKWATT_TO_JSON(Finding, subject, detail, remedy)
TOKWATT_TO_JSON(Verdict, tone, word, title, note, figures, findings)
TOKWATT_TO_JSON(Facts, title, entries, folded)
TOKWATT_TO_JSON(Remark, text, tone)

static void to_json(Json& json, const Block& block) {
  constexpr std::array<const char*, std::variant_size_v<Block>> kinds{"verdict", "table", "chart",
                                                                      "time",    "facts", "remark"};
  std::visit([&](const auto& one) { to_json(json, one); }, block);
  json["kind"] = kinds.at(block.index());
}

TOKWATT_TO_JSON(Section, title, blocks)
TOKWATT_TO_JSON(Document, title, subtitle, sections)
// NOLINTEND(misc-use-anonymous-namespace)

std::string html_of(const Document& document, std::string_view shell) {
  constexpr std::string_view marker = "@REPORT@";
  const std::size_t place = shell.find(marker);
  if (place == std::string_view::npos) throw std::logic_error("the report's template has no place for the report.");
  Json json = document;
  json["markdown"] = markdown_of(document);
  std::string html(shell.substr(0, place));
  // With no "<" in it, nothing that a user or a server wrote can end the script element that holds it.
  for (const char letter : json_text(json, -1)) html += letter == '<' ? "\\u003c" : std::string_view(&letter, 1);
  return html.append(shell.substr(place + marker.size()));
}

}  // namespace tokwatt::report
