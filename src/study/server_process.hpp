#pragma once

#include <sys/types.h>

#include <cstdio>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace tokwatt::study {

struct ServerCommands {
  std::vector<std::string> start;
  std::vector<std::string> stop;  ///< for a server that outlives its start command, as a detached container does
  double ready_timeout_s = 900;
  double stop_timeout_s = 60;
};

/// A server that runs, with every process that it starts, for as long as this object lives.
class ServerProcess {
 public:
  struct Watch {
    std::function<bool()> listening;  ///< something accepts requests at its address
    std::function<bool()> ready;
    std::function<bool()> interrupted;
  };

  /// Returns once it is ready. Throws RunError, with the end of its output, if it exits or times out first, and also if
  /// something is listening already: that would be measured in its place. Throws Interrupted.
  ServerProcess(ServerCommands commands, Watch watch);
  ServerProcess(const ServerProcess&) = delete;
  ServerProcess& operator=(const ServerProcess&) = delete;
  ~ServerProcess() { stop(); }

 private:
  void await_ready();
  void stop() const;
  [[nodiscard]] pid_t spawn(const std::vector<std::string>& words) const;
  [[nodiscard]] std::string last_output() const;

  ServerCommands commands_;
  Watch watch_;
  /// Never kept with the run: servers print their arguments, keys included.
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> output_;
  pid_t group_ = 0;
};

}  // namespace tokwatt::study
