#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

// Values as people write them, in flags and files. Each function throws InputError, naming `flag`.
namespace tokwatt {

/// The values that a numeric flag takes, ends included.
struct Range {
  double low;
  double high;
};

double number_for(const std::string& flag, const std::string& text, Range range);
int whole_number_for(const std::string& flag, const std::string& text, Range range);
std::uint64_t seed_for(const std::string& flag, const std::string& text);
/// true, yes, on or 1; false, no, off or 0.
bool switch_for(const std::string& flag, const std::string& text);
/// Its position in `allowed`.
std::size_t choice_for(const std::string& flag, const std::string& text, const std::vector<std::string>& allowed);
/// "2%" or "0.02" as 0.02; `range` is in fractions.
double fraction_for(const std::string& flag, const std::string& text, Range range);
/// "500", "500W", "200kW" or "1.5MW"
double watts_for(const std::string& flag, const std::string& text);
/// "90", "90s", "15m", "2h", "7d" or "4w" as seconds.
double seconds_for(const std::string& flag, const std::string& text, Range range);
/// "2, 10,40" as its three words.
std::vector<std::string> comma_separated(const std::string& text);
/// The words of a flag that may be repeated as well.
std::vector<std::string> comma_separated(const std::vector<std::string>& texts);
/// "gpu=h100-sxm,tp=2" as its pairs. Dashes in a name become underscores.
std::vector<std::pair<std::string, std::string>> pairs_for(const std::string& flag,
                                                           const std::vector<std::string>& texts);

}  // namespace tokwatt
