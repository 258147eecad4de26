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
  /// A line that stays, even when quiet.
  void alert(const std::string& message);

 private:
  void erase_line();

  bool quiet_;
  bool redraws_;
  std::optional<run::Progress> listed_;
  bool line_drawn_ = false;
};

}  // namespace tokwatt::cli
