#include "cli/progress_display.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <iostream>

#include "base/format.hpp"
#include "cli/output.hpp"

namespace tokwatt::cli {
namespace {

constexpr double plain_line_every_s = 30;
constexpr const char* erase_code = "\r\x1b[K";

std::string minutes_text(double seconds) {
  const auto whole = static_cast<long>(std::ceil(std::max(seconds, 0.0)));
  return formatted("{}:{:02}", whole / 60, whole % 60);
}

std::string progress_line(const run::Progress& progress) {
  constexpr std::array phase_names{"cooling", "idle", "warm-up", "ramp", "window", "drain"};
  std::string phase = phase_names[static_cast<int>(progress.phase)];
  if (progress.window > 0) phase += formatted(" {}/{}", progress.window, progress.windows);
  std::vector<std::string> parts;
  if (progress.simulated) parts.emplace_back("simulated");
  if (!progress.level.empty()) parts.push_back(progress.level);
  parts.push_back(phase);
  if (progress.end_s) parts.push_back(minutes_text(*progress.end_s - progress.time_s) + " left");
  if (progress.latest_end_s) parts.push_back("<" + minutes_text(*progress.latest_end_s - progress.time_s) + " left");
  if (progress.power_w) parts.push_back(formatted("{:.0f} W", *progress.power_w));
  if (progress.temperature_c) parts.push_back(formatted("{:.0f} C", *progress.temperature_c));
  if (!progress.level.empty()) parts.push_back(formatted("{} open", progress.open_requests));
  if (progress.failed_requests > 0) parts.push_back(formatted("{} FAILED", progress.failed_requests));
  if (!progress.detail.empty()) parts.push_back(progress.detail);
  return joined(parts, "  ");
}

std::size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 10 ? size.ws_col : 100;
}

bool terminal_can_redraw() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) == 1 && (kind == nullptr || std::string_view(kind) != "dumb");
}

}  // namespace

ProgressDisplay::ProgressDisplay(bool quiet) : quiet_(quiet), redraws_(terminal_can_redraw()) {}

ProgressDisplay::~ProgressDisplay() { erase_line(); }

void ProgressDisplay::show(const run::Progress& progress) {
  if (quiet_) return;
  if (redraws_ && !progress.virtual_time) return draw_line(progress_line(progress));
  const bool same_phase = listed_ && listed_->phase == progress.phase && listed_->window == progress.window &&
                          listed_->level == progress.level;
  if (same_phase && (progress.virtual_time || progress.time_s < listed_->time_s + plain_line_every_s)) return;
  print_note(printable(progress_line(progress)));
  listed_ = progress;
}

void ProgressDisplay::show(const std::string& line, double time_s) {
  if (quiet_) return;
  if (redraws_) return draw_line(line);
  if (time_s < line_listed_s_ + 60) return;
  print_note(printable(line));
  line_listed_s_ = time_s;
}

void ProgressDisplay::show_step(const std::string& line, bool milestone) {
  if (quiet_) return;
  if (redraws_) return draw_line(line);
  if (milestone) print_note(printable(line));
}

void ProgressDisplay::draw_line(const std::string& line) {
  std::cerr << erase_code + printable(line, terminal_columns() - 4);
  line_drawn_ = true;
}

void ProgressDisplay::alert(const std::string& message) {
  erase_line();
  print_note(message);
}

void ProgressDisplay::erase_line() {
  if (line_drawn_) std::cerr << erase_code;
  line_drawn_ = false;
}

}  // namespace tokwatt::cli
