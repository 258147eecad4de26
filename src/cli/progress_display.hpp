#pragma once

#include <optional>
#include <string>

#include "run/progress.hpp"

namespace tokwatt::cli {

/// Progress on standard error: one line that is redrawn on a terminal, and plain lines elsewhere.
class ProgressDisplay {
 public:
  explicit ProgressDisplay(bool quiet);
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay();

  void show(const run::Progress& progress);
  /// A line of any kind. Where it cannot be redrawn, it is printed once a minute.
  void show(const std::string& line, double time_s);
  /// A line of any kind. Where it cannot be redrawn, it is printed if it is a `milestone`.
  void show_step(const std::string& line, bool milestone);
  /// A line that stays, even when quiet.
  void alert(const std::string& message);

 private:
  void draw_line(const std::string& line);
  void erase_line();

  bool quiet_;
  bool redraws_;
  std::optional<run::Progress> listed_;
  double line_listed_s_ = 0;
  bool line_drawn_ = false;
};

}  // namespace tokwatt::cli
