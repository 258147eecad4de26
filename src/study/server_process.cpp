#include "study/server_process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <tuple>

#include "base/error.hpp"
#include "base/format.hpp"
#include "run/level_runner.hpp"

namespace tokwatt::study {
namespace {

constexpr double poll_s = 0.1;
constexpr long output_shown_bytes = 1500;
constexpr int not_executable_status = 127;

bool happens_within(double timeout_s, const std::function<bool()>& condition) {
  for (SteadyClock clock; !condition(); clock.sleep_until(clock.now_s() + poll_s)) {
    if (clock.now_s() > timeout_s) return false;
  }
  return true;
}

bool group_has_ended(pid_t group) {
  while (waitpid(-group, nullptr, WNOHANG) > 0) continue;
  return kill(-group, 0) != 0;
}

/// Every process that a server starts inherits this variable, also one that leaves its group, as a daemon does.
constexpr const char* group_variable = "TOKWATT_SERVER_GROUP";

std::vector<pid_t> strays_of(pid_t group) {
  const std::string mark = formatted("{}={}", group_variable, group);
  std::vector<pid_t> strays;
  std::error_code no_proc;
  for (std::filesystem::directory_iterator entry("/proc", no_proc); entry != end(entry); entry.increment(no_proc)) {
    const auto process = static_cast<pid_t>(parse_number(entry->path().filename().string()).value_or(0));
    if (process <= 0 || getpgid(process) == group) continue;
    std::ifstream variables(entry->path() / "environ");
    for (std::string variable; std::getline(variables, variable, '\0');) {
      if (variable == mark) strays.push_back(process);
    }
  }
  return strays;
}

void end_strays(pid_t group, double timeout_s) {
  for (const int signal : {SIGTERM, SIGKILL}) {
    for (const pid_t stray : strays_of(group)) kill(stray, signal);
    if (happens_within(timeout_s, [group] { return strays_of(group).empty(); })) return;
  }
}

void tell_group(int pipe, pid_t group) {
  if (pipe >= 0) std::ignore = write(pipe, &group, sizeof group);
}

pid_t spawn(const std::vector<std::string>& words, int output, int group_pipe = -1) {
  std::vector<char*> arguments(words.size() + 1, nullptr);
  std::ranges::transform(words, arguments.begin(),
                         [](const std::string& word) { return const_cast<char*>(word.c_str()); });
  const pid_t child = fork();
  if (child < 0) throw RunError(formatted("cannot start a process: {}.", std::strerror(errno)));
  // A group of its own keeps Ctrl-C from it until the level has drained. Both sides set it, since either may run first.
  setpgid(child, 0);
  if (child > 0) return child;
  // The child tells, since its parent may be killed before it could.
  tell_group(group_pipe, getpid());
  setenv(group_variable, std::to_string(getpid()).c_str(), 1);
  for (const int signal : {SIGPIPE, SIGINT, SIGTERM}) std::signal(signal, SIG_DFL);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  execvp(arguments.front(), arguments.data());
  _exit(not_executable_status);
}

}  // namespace

void stop_server(const ServerCommands& commands, pid_t group, int output) {
  const auto end_group = [&](pid_t ending, int first_signal) {
    kill(-ending, first_signal);
    if (happens_within(commands.stop_timeout_s, [ending] { return group_has_ended(ending); })) return;
    kill(-ending, SIGKILL);
    happens_within(commands.stop_timeout_s, [ending] { return group_has_ended(ending); });
  };
  if (!commands.stop.empty()) end_group(spawn(commands.stop, output), 0);
  end_group(group, SIGTERM);
  // What outlives a command of its own to stop it, such as a container engine's helper, is meant to.
  if (commands.stop.empty()) end_strays(group, commands.stop_timeout_s);
}

ServerProcess::ServerProcess(ServerCommands commands, Watch watch)
    : commands_(std::move(commands)), watch_(std::move(watch)), output_(std::tmpfile(), std::fclose) {
  if (!output_) throw RunError(formatted("cannot make a file for the server's output: {}.", std::strerror(errno)));
  if (watch_.listening()) {
    throw RunError("something already answers at the server's URL, and would be measured in its place. Stop it first.");
  }
  // Workers that lose their parent become ours, so that we can tell when the last of them has freed the GPU.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  group_ = spawn(commands_.start, fileno(output_.get()), watch_.group_pipe);
  try {
    await_ready();
  } catch (const std::exception&) {
    stop();
    throw;
  }
}

void ServerProcess::await_ready() {
  const bool ready = happens_within(commands_.ready_timeout_s, [this] {
    if (watch_.interrupted()) throw run::Interrupted();
    int status = 0;
    if (waitpid(group_, &status, WNOHANG) > 0 && (status != 0 || (commands_.stop.empty() && group_has_ended(group_)))) {
      const std::string cause = WIFSIGNALED(status) ? formatted("was ended by signal {}", WTERMSIG(status))
                                : WEXITSTATUS(status) == not_executable_status
                                    ? "was not found, or cannot be run"
                                    : formatted("exited with status {}", WEXITSTATUS(status));
      throw StartFailure(formatted("the server's command ({}) {} before the server was ready.{}",
                                   printable(commands_.start.front()), cause, last_output()));
    }
    return watch_.ready();
  });
  if (ready) return;
  throw StartFailure(formatted("the server was not ready after {:g} s. Raise {}, or check the URL.{}",
                               commands_.ready_timeout_s, commands_.timeout_name, last_output()));
}

void ServerProcess::stop() const {
  stop_server(commands_, group_, fileno(output_.get()));
  tell_group(watch_.group_pipe, 0);
  happens_within(commands_.stop_timeout_s, [this] { return !watch_.listening(); });
}

std::string ServerProcess::last_output() const {
  const int output = fileno(output_.get());
  std::string tail(output_shown_bytes, '\0');
  const long from = std::max(0L, lseek(output, 0, SEEK_END) - output_shown_bytes);
  tail.resize(std::max(0L, pread(output, tail.data(), tail.size(), from)));
  std::istringstream lines(tail);
  std::string shown;
  for (std::string line; std::getline(lines, line);) shown += "\n  | " + printable(line);
  return shown;
}

}  // namespace tokwatt::study
