#include "replay/trace_units.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"

namespace tokwatt::replay {
namespace {

using workload::TraceEntry;

constexpr double year_2001_s = 1e9;
constexpr double year_2096_s = 4e9;
/// Requests closer than this many units, on average, would come at over 200 a second if those were milliseconds.
constexpr double closest_usual_gap = 5;
constexpr int largest_block_tokens = 4096;
constexpr double least_fitting_share = 0.9;

/// Of the entries that have ids, the share for which `holds(ids, length in blocks)`.
double share_of_hashed(std::span<const TraceEntry> entries, int block_tokens, auto holds) {
  double hashed = 0;
  double holding = 0;
  for (const TraceEntry& entry : entries) {
    if (entry.blocks.empty()) continue;
    ++hashed;
    holding += holds(static_cast<double>(entry.blocks.size()), 1.0 * entry.input_tokens / block_tokens) ? 1 : 0;
  }
  return hashed > 0 ? holding / hashed : 1;
}

}  // namespace

std::optional<double> unit_since_1970_s(double time) {
  for (const double unit_s : {1.0, 1e-3, 1e-6, 1e-9}) {
    if (time * unit_s >= year_2001_s && time * unit_s < year_2096_s) return unit_s;
  }
  return std::nullopt;
}

double mooncake_unit_s(std::span<const TraceEntry> entries, const std::string& origin, Reading& reading) {
  const auto [first, last] = std::ranges::minmax_element(entries, {}, &TraceEntry::time_s);
  const double span = last->time_s - first->time_s;
  const bool fractional =
      std::ranges::any_of(entries, [](const TraceEntry& entry) { return std::fmod(entry.time_s, 1) != 0; });
  const bool close = span < closest_usual_gap * static_cast<double>(entries.size() - 1);
  if (span == 0 || (!fractional && !close)) return 1e-3;
  const std::string doubt = formatted(
      "in Mooncake's format `timestamp` is in milliseconds, but those of {} {}: its {} requests span {:g} s if they "
      "are "
      "milliseconds and {:g} s if they are seconds",
      origin, fractional ? "have fractions" : "lie close together", entries.size(), span / 1000, span);
  if (fractional && close) throw InputError(doubt + ". Pass --trace-time-unit s or ms.");
  reading.warn("trace_time_unit", "Read as milliseconds: " + doubt + ". --trace-time-unit s or ms settles it.");
  return 1e-3;
}

int block_tokens_of(std::span<const TraceEntry> entries, int usual, const std::string& origin, Reading& reading) {
  // A last block that is not full has an id in some traces and none in others.
  const auto fit = [](double ids, double blocks) { return ids >= std::floor(blocks) && ids <= std::ceil(blocks); };
  if (share_of_hashed(entries, usual, fit) >= least_fitting_share) return usual;
  std::vector<int> fitting;
  for (int tokens = 1; tokens <= largest_block_tokens; tokens *= 2) {
    if (share_of_hashed(entries, tokens, fit) >= least_fitting_share) fitting.push_back(tokens);
  }
  const std::string doubt =
      formatted("the `hash_ids` of {} do not match its lengths in blocks of {} tokens", origin, usual);
  if (fitting.size() == 1) {
    reading.warn("trace_block_size",
                 formatted("Read in blocks of {} tokens, which fit: {}. --trace-block-size settles it.",
                           fitting.front(), doubt));
    return fitting.front();
  }
  const auto has_room = [](double ids, double blocks) { return ids <= std::ceil(blocks) + 1; };
  if (share_of_hashed(entries, usual, has_room) < least_fitting_share)
    throw InputError(doubt + ", and no one other size fits them. Pass --trace-block-size.");
  reading.warn("trace_block_size", formatted("Tokens that no id covers are shared with no other request: {}. If its "
                                             "blocks have another size, pass --trace-block-size.",
                                             doubt));
  return usual;
}

}  // namespace tokwatt::replay
