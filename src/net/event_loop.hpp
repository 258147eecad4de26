#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "base/clock.hpp"
#include "net/descriptor.hpp"

namespace tokwatt::net {

/// Sockets and timers for one thread. It is epoll itself, not Asio, which cannot read the kernel's receive stamps
/// without one more system call for every chunk.
class EventLoop {
 public:
  class Watcher {
   public:
    virtual ~Watcher() = default;
    virtual void on_ready(bool readable, bool writable) = 0;
  };

  explicit EventLoop(const SteadyClock& clock);

  [[nodiscard]] double now_s() const { return clock_.now_s(); }
  /// A kernel stamp, which is on the wall clock, as run time.
  [[nodiscard]] double run_time_of(std::int64_t unix_ns) const {
    return static_cast<double>(unix_ns - zero_unix_ns_) * 1e-9;
  }
  /// Room for one read, shared by all watchers.
  [[nodiscard]] std::span<char> read_buffer() { return read_buffer_; }

  /// Keeps `watcher` alive until `forget`. False, with errno set, if the kernel has no room for it.
  [[nodiscard]] bool watch(int descriptor, std::shared_ptr<Watcher> watcher, bool writable = false);
  void want_writable(int descriptor, bool writable);
  /// Waking costs more than reading, so unhurried descriptors are read together, at most every `unhurried_read_s`.
  void set_unhurried(int descriptor, bool unhurried);
  /// Comes before closing the descriptor.
  void forget(int descriptor);

  void at(double time_s, std::function<void()> action);
  /// Any thread may call it. `action` runs inside `run_until`, which then returns.
  void interrupt(std::function<void()> action);
  void run_until(double time_s);

 private:
  struct Timer {
    double time_s;
    std::uint64_t order;
    std::function<void()> action;
    bool operator>(const Timer& other) const {
      return time_s != other.time_s ? time_s > other.time_s : order > other.order;
    }
  };
  struct Slot {
    std::shared_ptr<Watcher> watcher;
    std::uint32_t generation = 0;  ///< tells an event for a closed socket from one for the next with its number
    bool unhurried = false;
  };

  bool control(int operation, int descriptor, bool writable);
  void run_due_timers();
  void set_alarm(double time_s);
  /// Returns how many there were.
  int dispatch_events(const Descriptor& poller, int timeout_ms);
  void read_unhurried();
  void run_interruptions();

  SteadyClock clock_;
  std::int64_t zero_unix_ns_ = 0;
  Descriptor poller_;
  Descriptor unhurried_poller_;
  Descriptor alarm_;
  Descriptor doorbell_;
  double alarm_s_;
  std::vector<char> read_buffer_;
  std::vector<Slot> slots_;
  std::vector<Timer> timers_;
  std::uint64_t timers_made_ = 0;
  std::mutex mutex_;
  std::vector<std::function<void()>> interruptions_;
  bool interrupted_ = false;
};

/// Raises this process's limit on open files to its ceiling, and has the kernel make room for them now.
void raise_open_file_limit();

}  // namespace tokwatt::net
