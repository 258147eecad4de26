#include "recording/dmon.hpp"

#include <algorithm>
#include <sstream>

#include "base/files.hpp"
#include "base/format.hpp"
#include "recording/text_file.hpp"

namespace tokwatt::recording {
namespace {

using Words = std::vector<std::string>;

constexpr std::size_t dmon_head_bytes = 64 << 10;
constexpr std::size_t max_held_log_bytes = 256 * mebibyte;

struct DmonLine {
  std::string host;  ///< as pdsh and `srun --label` put it in front
  bool is_comment = false;
  Words words;

  [[nodiscard]] bool has(std::string_view word) const {
    return std::ranges::any_of(words, [&](const std::string& own) { return lower_case(own) == word; });
  }
  [[nodiscard]] bool is_header() const { return has("gpu") && (has("pwr") || (is_comment && has_other_group())); }
  [[nodiscard]] bool has_other_group() const {
    return has("sm") || has("mclk") || has("pviol") || has("fb") || has("sbecc") || has("rxpci");
  }
};

/// Takes one line off the front. Columns are set off by spaces, or by commas with `--format csv`.
DmonLine take_dmon_line(std::string_view& text) {
  constexpr std::string_view separators = " \t,;\"#";
  const std::string_view row = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(row.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
  DmonLine line{.is_comment = row.find('#') != std::string_view::npos};
  for (std::size_t from = 0, to = 0; (from = row.find_first_not_of(separators, to)) != std::string_view::npos;) {
    to = row.find_first_of(separators, from);
    line.words.emplace_back(row.substr(from, to - from));
  }
  if (!line.words.empty() && line.words.front().ends_with(':')) {
    line.host = line.words.front().substr(0, line.words.front().size() - 1);
    line.words.erase(line.words.begin());
  }
  return line;
}

bool holds_dmon_header(std::string_view head) {
  for (int row = 0; row <= max_rows_above_header && !head.empty(); ++row) {
    if (take_dmon_line(head).is_header()) return true;
  }
  return false;
}

/// Rewrites a log line for line, so that messages name the right one. Its columns may change at any header.
class DmonRewriter {
 public:
  DmonRewriter(std::string origin, const DmonLine& given_header) : origin_(std::move(origin)) {
    if (given_header.is_header()) take_header(given_header);
  }

  [[nodiscard]] Table rewrite(std::string_view log) {
    std::string rows;
    const bool last_line_ended = log.ends_with('\n') || log.ends_with('\r');
    while (!log.empty()) {
      const DmonLine line = take_dmon_line(log);
      ++line_number_;
      if (line.is_header()) take_header(line);
      const bool is_reading =
          !header_.empty() && !line.words.empty() && !line.is_comment && !line.is_header() && !line.has("idx");
      const bool is_cut_off = log.empty() && !last_line_ended && line.words.size() < header_.size();
      if (is_reading && is_cut_off) {
        rows += "cut off";  // a short last row, of which the table warns
      } else {
        rows += (is_reading ? row_of(line) : line.is_header() ? joined(names(), ",") : "") + "\n";
      }
    }
    const Words header = names();
    return {std::make_unique<std::istringstream>(std::move(rows)),
            origin_,
            {"timestamp", time_of_day_column},
            {header.begin(), header.end()}};
  }

 private:
  [[noreturn]] void fail(std::string_view cause) const {
    throw InputError(formatted("{}, line {}: {}", origin_, std::max<std::int64_t>(line_number_, 1), cause));
  }

  void take_header(const DmonLine& line) {
    if (!line.has("time")) {
      fail("this log of nvidia-smi dmon has no times, so it cannot be set beside the requests. Record it with -o DT.");
    }
    if (!line.has("pwr")) fail("this log of nvidia-smi dmon has no power. Record it with -s p.");
    if (!header_.empty() && line.has("date") != has_dates_) fail("only a part of the log has dates. Keep one part.");
    has_dates_ = line.has("date");
    header_.clear();
    for (const std::string& word : line.words) header_.push_back(lower_case(word));
  }

  [[nodiscard]] Words names() const {
    return {std::string(has_dates_ ? "timestamp" : time_of_day_column),
            "hostname",
            "index",
            "power.draw",
            "temperature.gpu",
            "clocks.sm",
            "clocks_event_reasons.sw_power_cap",
            "clocks_event_reasons.sw_thermal_slowdown"};
  }

  [[nodiscard]] std::string row_of(const DmonLine& line) const {
    if (line.words.size() != header_.size()) {
      fail(formatted("the row has {} values where the header has {}: '{}'.", line.words.size(), header_.size(),
                     printable(joined(line.words, " "), 80)));
    }
    const auto cell = [&](std::string_view name) {
      const auto at = static_cast<std::size_t>(std::ranges::find(header_, name) - header_.begin());
      return at == header_.size() || line.words[at] == "-" ? std::string() : line.words[at];
    };
    const auto violation = [&](std::string_view name) -> std::string {
      const std::optional<double> share = parse_number(cell(name));
      return !share ? "" : *share > 0 ? "Active" : "Not Active";
    };
    std::string date = cell("date");
    if (date.size() == std::string_view("YYYYMMDD").size()) date.insert(6, "/").insert(4, "/");
    // Old drivers have one temperature, named temp.
    return joined({date + " " + cell("time"), line.host + cell("hostname") + cell("host"), cell("gpu"), cell("pwr"),
                   cell("gtemp") + cell("temp"), cell("pclk"), violation("pviol"), violation("tviol")},
                  ",");
  }

  std::string origin_;
  std::int64_t line_number_ = 0;
  Words header_;
  bool has_dates_ = false;
};

/// Adds up to `bytes` to the text.
bool read_more(std::istream& log, std::string& text, std::size_t bytes) {
  const std::size_t before = text.size();
  text.resize(before + bytes);
  log.read(&text[before], static_cast<std::streamsize>(bytes));
  text.resize(before + log.gcount());
  return text.size() > before;
}

}  // namespace

Table open_power_log(const std::filesystem::path& path, const std::vector<std::string>& columns) {
  return open_power_log(open_text_file(path), path.string(), columns);
}

Table open_power_log(std::unique_ptr<std::istream> log, const std::string& origin,
                     const std::vector<std::string>& columns) {
  const Table::Names assumed_header(columns.begin(), columns.end());
  const DmonLine given_header{.words = columns};
  std::string text;
  read_more(*log, text, dmon_head_bytes);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  const bool is_dmon = given_header.is_header() || holds_dmon_header(text);
  log->clear();
  if (!is_dmon && log->seekg(0)) return {std::move(log), origin, {"timestamp"}, assumed_header};

  // A log of dmon, or a pipe, which cannot be read again.
  for (log->clear(); read_more(*log, text, mebibyte);) {
    if (text.size() > max_held_log_bytes) {
      throw InputError(formatted("{} is larger than the limit of {} MiB. Keep the rows of one run.", origin,
                                 max_held_log_bytes / mebibyte));
    }
  }
  if (is_dmon) return DmonRewriter(origin, given_header).rewrite(text);
  return {std::make_unique<std::istringstream>(std::move(text)), origin, {"timestamp"}, assumed_header};
}

}  // namespace tokwatt::recording
