#pragma once

#include <functional>
#include <memory>
#include <string>

#include "run/progress.hpp"

namespace tokwatt::run {

/// Whoever is watching a run. Nothing under the command line prints, or handles a signal.
struct Observer {
  std::function<void(const Progress&)> show = [](const Progress&) {};
  /// A line that must be seen, even by one who asked for quiet.
  std::function<void(const std::string&)> alert = [](const std::string&) {};
  /// How often the user has asked to stop: once ends the level with a drain, twice without.
  std::function<int()> interrupts = [] { return 0; };
  std::function<void(const std::string&)> note = [](const std::string&) {};
  /// While what it returns lives, a request to stop is only counted, since there is something to drain or to shut down.
  std::function<std::shared_ptr<void>()> hold_interrupts = [] { return nullptr; };
};

}  // namespace tokwatt::run
