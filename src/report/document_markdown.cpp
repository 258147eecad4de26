#include "base/format.hpp"
#include "report/document.hpp"

namespace tokwatt::report {
namespace {

/// One line in which nothing is markup, a table's edge, a formula or a mention.
std::string escaped(std::string_view text) {
  std::string line;
  for (const char letter : printable(text, text.size())) {
    if (std::string_view("\\`*_[]>|&~$#").find(letter) != std::string_view::npos) line += '\\';
    // Some renderers take no backslash before a tag.
    line += letter == '<' ? "&lt;" : std::string_view(&letter, 1);
    if (letter == '@') line += "&#8288;";
  }
  return line;
}

std::string paragraph(const std::string& text) { return text.empty() ? "" : escaped(text) + "\n\n"; }

std::string heading(const char* level, const std::string& title) { return level + paragraph(" " + title); }

std::string row_line(const std::vector<std::string>& cells) { return "| " + joined(cells, " | ") + " |\n"; }

std::string in_brackets(const std::string& text) { return text.empty() ? "" : " (" + escaped(text) + ")"; }

/// Inside HTML a backslash escapes nothing, so a folded block's title stays outside it.
std::string foldable(bool folded, const std::string& body) {
  return folded ? "<details><summary>Show</summary>\n\n" + body + "\n</details>\n\n" : body + "\n";
}

std::string markdown(const Verdict& verdict) {
  std::string text = formatted("**{}.** ", escaped(verdict.word)) + paragraph(verdict.title) + paragraph(verdict.note);
  for (const Headline& headline : verdict.figures) {
    text += formatted("- {}: **{}{}**{}\n", escaped(headline.label), escaped(headline.figure.text),
                      headline.unit.empty() ? "" : " " + escaped(headline.unit), in_brackets(headline.figure.detail));
  }
  if (!verdict.figures.empty()) text += "\n";
  for (const Finding& finding : verdict.findings) {
    text += formatted("> **{}.** ", escaped(finding.subject)) +
            paragraph(finding.detail + (finding.detail.empty() || finding.remedy.empty() ? "" : " ") + finding.remedy);
  }
  return text;
}

std::string markdown(const DataTable& table) {
  std::vector<std::string> labels;
  std::vector<std::string> alignments;
  for (const Column& column : table.columns) {
    labels.push_back(escaped(column.label) + in_brackets(column.unit));
    alignments.emplace_back(column.kind == Column::Kind::number ? "--:" : "---");
  }
  std::string text = row_line(labels) + row_line(alignments);
  for (const std::vector<Cell>& row : table.rows) {
    std::vector<std::string> cells;
    for (const Cell& cell : row) {
      const char* stress = cell.tone == Tone::bad || (cell.value && cell.tone != Tone::plain) ? "**" : "";
      cells.push_back(stress + escaped(cell.text) + stress + in_brackets(cell.detail));
    }
    text += row_line(cells);
  }
  return heading("###", table.title) + paragraph(table.note) + foldable(table.folded, text);
}

std::string markdown(const Facts& facts) {
  std::string text;
  for (const auto& [name, value] : facts.entries) text += formatted("- **{}:** {}\n", escaped(name), escaped(value));
  return heading("###", facts.title) + foldable(facts.folded, text);
}

std::string markdown(const Remark& remark) { return "> " + paragraph(remark.text); }
std::string markdown(const Chart& /*chart*/) { return ""; }
std::string markdown(const TimeCharts& /*charts*/) { return ""; }

}  // namespace

std::string markdown_of(const Document& document) {
  std::string text = heading("#", document.title) + paragraph(document.subtitle);
  for (const Section& section : document.sections) {
    std::string body;
    for (const Block& block : section.blocks) body += std::visit([](const auto& one) { return markdown(one); }, block);
    if (!body.empty()) text += heading("##", section.title) + body;
  }
  text.pop_back();
  return text;
}

}  // namespace tokwatt::report
