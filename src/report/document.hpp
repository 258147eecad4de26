#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

// A report as things to show, so that its HTML and Markdown forms say the same. All text is plain, never markup.
// web/src/report draws it.
namespace tokwatt::report {

enum class Tone { plain, good, warn, bad };

struct Cell {
  std::string text;
  std::optional<double> value;  ///< these three go into CSV, unrounded
  std::optional<double> low;
  std::optional<double> high;
  std::string detail;  ///< small print, such as an interval
  Tone tone = Tone::plain;
  std::optional<double> detail_value;  ///< the figure in the small print, unrounded
};

struct Column {
  enum class Kind { number, words, prose };
  std::string label;
  std::string unit;
  Kind kind = Kind::number;
  std::string detail_label;  ///< what CSV calls the figure in its cells' small print
};

struct DataTable {
  std::string title;
  std::string note;
  std::vector<Column> columns;
  std::vector<std::vector<Cell>> rows;
  bool folded = false;  ///< shows only its title and note until it is opened
};

using Values = std::vector<std::optional<double>>;

struct Axis {
  std::string label;
  std::string unit;
  std::string scale = "zero";  ///< zero, fitted or log
  std::vector<double> ticks;
};

struct Series {
  std::string label;
  std::string style = "points";  ///< line, faint, dashed, area, points (joined), dots or rings
  int colour = 0;
  std::vector<double> x;  ///< empty on a timeline, whose panels share one
  Values y;
  Values low;
  Values high;

  /// Leaves out a point that is unknown.
  void add(std::optional<double> at, const Cell& cell);
};

/// A line across a chart at one value of the axis "x" or "y".
struct Rule {
  std::string axis;
  double value = 0;
  std::string label;
  bool strong = false;
};

struct Chart {
  std::string title;
  std::string note;
  Axis x;
  Axis y;
  std::vector<Series> series;
  std::vector<Rule> rules;
};

/// A named part of a run's time.
struct Stretch {
  double from_s = 0;
  double to_s = 0;
  std::string label;
};

/// Charts above one another over a run's time.
struct TimeCharts {
  std::string title;
  std::string note;
  std::vector<double> time_s;
  std::vector<Chart> panels;
  std::vector<Stretch> levels;
  std::vector<Stretch> phases;
};

struct Headline {
  std::string label;
  std::string unit;
  Cell figure;
};

struct Finding {
  std::string subject;
  std::string detail;
  std::string remedy;
};

struct Verdict {
  Tone tone = Tone::plain;
  std::string word;  ///< "Valid"
  std::string title;
  std::string note;
  std::vector<Headline> figures;
  std::vector<Finding> findings;
};

struct Facts {
  std::string title;
  std::vector<std::pair<std::string, std::string>> entries;
  bool folded = false;
};

struct Remark {
  std::string text;
  Tone tone = Tone::plain;
};

using Block = std::variant<Verdict, DataTable, Chart, TimeCharts, Facts, Remark>;

struct Section {
  std::string title;
  std::vector<Block> blocks;
};

struct Document {
  std::string title;
  std::string subtitle;
  std::vector<Section> sections;
};

/// Tables and verdicts for an issue or a paper. Charts are left out; their figures are in the tables.
std::string markdown_of(const Document& document);

/// `shell` is the bundled web/src/report, with a marker where the document goes.
std::string html_of(const Document& document, std::string_view shell);

}  // namespace tokwatt::report
