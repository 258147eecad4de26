#include "text/figure_text.hpp"

#include "analysis/caveats.hpp"
#include "base/format.hpp"
#include "text/terminal.hpp"

namespace tokwatt::text {

std::string plus_minus(const std::optional<analysis::Figure>& figure) {
  if (!figure || !figure->interval || figure->value <= 0) return supported(figure);
  return formatted("{} +-{}%", supported(figure), terminal::number(100 * figure->interval->relative_half_width(), 2));
}

std::string supported(const std::optional<analysis::Figure>& figure) {
  if (!figure) return "-";
  return terminal::number(figure->value, figure->interval ? analysis::supported_digits(*figure->interval, 4) : 3);
}

std::string p50_p99(const std::optional<analysis::Latency>& latency) {
  return latency ? terminal::number(latency->p50.value) + "/" + terminal::number(latency->p99.value) : "-";
}

}  // namespace tokwatt::text
