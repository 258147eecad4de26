#pragma once

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "base/error.hpp"
#include "base/format.hpp"

namespace tokwatt::bundle {

/// A private folder in TMPDIR, which goes with all that it holds.
class ScratchFolder {
 public:
  ScratchFolder() {
    const char* chosen = std::getenv("TMPDIR");
    std::string name = std::filesystem::path(chosen != nullptr && *chosen != 0 ? chosen : "/tmp") / "tokwatt-XXXXXX";
    if (mkdtemp(name.data()) == nullptr)
      throw RunError(formatted("cannot make {}: {}. Set TMPDIR to a folder with room.", name, std::strerror(errno)));
    path_ = name;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace tokwatt::bundle
