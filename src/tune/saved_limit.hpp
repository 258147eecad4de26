#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "net/descriptor.hpp"

namespace tokwatt::tune {

/// The file that holds one GPU's old power limit, under $XDG_STATE_HOME/tokwatt/power-limits. It is there for as long
/// as the limit may differ, and is locked while a process answers for it. Failures throw RunError.
class SavedLimit {
 public:
  struct Content {
    unsigned limit_mw = 0;
    pid_t owner = 0;
    std::string host;
  };

  /// The GPUs that have one.
  static std::vector<std::string> uuids();
  /// Without the lock. Nothing if there is no file, or its writer died before it could change a limit.
  static std::optional<Content> read(const std::string& uuid);
  /// Nothing if another process holds it for longer than `wait_s`.
  static std::optional<SavedLimit> lock(const std::string& uuid, double wait_s);

  /// It is on the disk when this returns.
  void write(unsigned limit_mw);
  void remove();

 private:
  SavedLimit(std::filesystem::path path, net::Descriptor file) : path_(std::move(path)), file_(std::move(file)) {}

  std::filesystem::path path_;
  net::Descriptor file_;
};

}  // namespace tokwatt::tune
