#pragma once

#include <sys/types.h>

#include <cstdio>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace tokwatt::study {

struct ServerCommands {
  std::vector<std::string> start;
  std::vector<std::string> stop;  ///< for a server that outlives its start command, as a detached container does
  double ready_timeout_s = 900;
  double stop_timeout_s = 60;
  const char* timeout_name = "ready_timeout_s";  ///< how the user sets it
};

/// A server that exited or timed out before it was ready. The lines after the first are the end of its output.
struct StartFailure : RunError {
  using RunError::RunError;
};

/// Runs the stop command, with its output to the descriptor, and then ends the server's process group. Without
/// such a command, it also ends the processes that have left the group.
void stop_server(const ServerCommands& commands, pid_t group, int output);

/// A server that runs, with every process that it starts, for as long as this object lives.
class ServerProcess {
 public:
  struct Watch {
    std::function<bool()> listening;  ///< something accepts requests at its address
    std::function<bool()> ready;
    std::function<bool()> interrupted;
    int group_pipe = -1;  ///< gets the server's process group before it runs, and 0 when it has stopped
  };

  /// Returns once it is ready. Throws StartFailure, Interrupted, or RunError if something is listening already: that
  /// would be measured in its place.
  ServerProcess(ServerCommands commands, Watch watch);
  ServerProcess(const ServerProcess&) = delete;
  ServerProcess& operator=(const ServerProcess&) = delete;
  ~ServerProcess() { stop(); }

 private:
  void await_ready();
  void stop() const;
  [[nodiscard]] std::string last_output() const;

  ServerCommands commands_;
  Watch watch_;
  /// Never kept with the run: servers print their arguments, keys included.
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> output_;
  pid_t group_ = 0;
};

}  // namespace tokwatt::study
