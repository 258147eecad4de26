#include "tune/saved_limit.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "sensors/sensor.hpp"

namespace tokwatt::tune {
namespace {

namespace fs = std::filesystem;

fs::path limits_folder() {
  for (const auto& [variable, below] : {std::pair{"XDG_STATE_HOME", "."}, {"HOME", ".local/state"}}) {
    if (const char* root = std::getenv(variable); root != nullptr && *root == '/')
      return (fs::path(root) / below / "tokwatt/power-limits").lexically_normal();
  }
  throw RunError("there is nowhere to save the old power limit. Set HOME or XDG_STATE_HOME.");
}

[[noreturn]] void fail_to_save(const fs::path& path) {
  throw RunError(formatted("cannot save the old power limit in {}: {}. Set XDG_STATE_HOME to another folder.",
                           path.string(), std::strerror(errno)));
}

}  // namespace

std::vector<std::string> SavedLimit::uuids() {
  std::vector<std::string> names;
  std::error_code no_folder;
  for (const fs::directory_entry& entry : fs::directory_iterator(limits_folder(), no_folder))
    names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

std::optional<SavedLimit::Content> SavedLimit::read(const std::string& uuid) {
  std::ifstream file(limits_folder() / uuid);
  Content content;
  std::string unit;
  return file >> content.limit_mw >> unit >> content.owner >> content.host ? std::optional(content) : std::nullopt;
}

std::optional<SavedLimit> SavedLimit::lock(const std::string& uuid, double wait_s) {
  const fs::path path = limits_folder() / uuid;
  std::error_code told_by_open;
  fs::create_directories(path.parent_path(), told_by_open);
  for (SteadyClock clock;; clock.sleep_until(clock.now_s() + 0.02)) {
    net::Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0644));
    if (!file) fail_to_save(path);
    if (flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
      if (errno != EWOULDBLOCK) fail_to_save(path);
      if (clock.now_s() >= wait_s) return std::nullopt;
    } else if (struct stat status{}; fstat(file.get(), &status) == 0 && status.st_nlink > 0) {
      // With no link left, its last holder removed it after we opened it.
      return SavedLimit(path, std::move(file));
    }
  }
}

void SavedLimit::write(unsigned limit_mw) {
  const std::string text = formatted("{} mW {} {}\n", limit_mw, getpid(), sensors::local_host_name());
  const net::Descriptor folder(open(path_.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  if (ftruncate(file_.get(), 0) != 0 || pwrite(file_.get(), text.data(), text.size(), 0) != std::ssize(text) ||
      fsync(file_.get()) != 0 || fsync(folder.get()) != 0)
    fail_to_save(path_);
}

void SavedLimit::remove() { unlink(path_.c_str()); }

}  // namespace tokwatt::tune
