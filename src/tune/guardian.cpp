#include "tune/guardian.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>

#include "base/format.hpp"
#include "tune/power_limits.hpp"

namespace tokwatt::tune {
namespace {

constexpr double orphan_stop_timeout_s = 10;

/// The pipe closes when the owner has ended. Returns the process group of the server that was then running, or 0.
pid_t last_group_in(int pipe) {
  pid_t group = 0;
  while (read(pipe, &group, sizeof group) > 0) continue;
  return group;
}

[[noreturn]] void guard(int pipe, pid_t owner, study::ServerCommands commands, bool guards_limits,
                        const run::Observer& observer) {
  // What ends its owner by group, by terminal or by name must not end it.
  setsid();
  prctl(PR_SET_NAME, "tune-guardian");
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) std::signal(signal, SIG_IGN);
  const int nowhere = open("/dev/null", O_RDWR);
  dup2(nowhere, STDIN_FILENO);
  dup2(nowhere, STDOUT_FILENO);

  const pid_t group = last_group_in(pipe);
  std::vector<std::string> news;
  try {
    for (const Restored& restored : guards_limits ? restore_saved_limits(owner) : std::vector<Restored>())
      news.push_back(restored_text(restored));
  } catch (const RunError&) {  // NOLINT(bugprone-empty-catch): with nowhere to save a limit, none was changed
  }
  try {
    if (commands.stop.empty()) commands.stop_timeout_s = orphan_stop_timeout_s;
    if (group > 0) study::stop_server(commands, group, nowhere);
  } catch (const RunError& error) {
    news.push_back(formatted("THE SERVER MAY STILL BE RUNNING: {}", error.what()));
  }
  // Last, since a terminal that nobody reads any more can block.
  for (const std::string& line : news) observer.alert(line);
  _exit(0);
}

}  // namespace

Guardian::Guardian(const study::ServerCommands& commands, bool guards_limits, const run::Observer& observer) {
  std::array<int, 2> ends{-1, -1};
  const pid_t owner = getpid();
  process_ = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  const net::Descriptor reading(ends[0]);
  pipe_ = net::Descriptor(ends[1]);
  if (process_ < 0) throw RunError(formatted("cannot start a process: {}.", std::strerror(errno)));
  if (process_ > 0) return;
  pipe_ = net::Descriptor();
  guard(reading.get(), owner, commands, guards_limits, observer);
}

Guardian::~Guardian() {
  pipe_ = net::Descriptor();
  waitpid(process_, nullptr, 0);
}

}  // namespace tokwatt::tune
