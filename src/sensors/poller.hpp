#pragma once

#include <pthread.h>

#include <cmath>
#include <condition_variable>
#include <csignal>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "base/clock.hpp"

namespace tokwatt::sensors {

/// Reads something every period on a thread of its own, from construction to destruction.
template <typename Reading>
class Poller {
 public:
  /// `read` must not throw, and must own all that it uses: it can outlive this object.
  template <typename Read>
  Poller(Read read, double period_s, const SteadyClock& clock)
      : thread_([shared = shared_, read = std::move(read), period_s, clock]() mutable {
          // Ctrl-C must not interrupt a driver call.
          sigset_t all;
          sigfillset(&all);
          pthread_sigmask(SIG_BLOCK, &all, nullptr);
          // Closing a driver can hang too, so what `read` owns is let go before the thread says that it has stopped.
          shared->run(Read(std::move(read)), period_s, clock);
          shared->raise(shared->stopped);
        }) {}
  Poller(const Poller&) = delete;
  Poller& operator=(const Poller&) = delete;

  /// A driver call that never returns is left behind, so that the run can still be saved.
  ~Poller() {
    stop();
    std::unique_lock lock(shared_->mutex);
    const bool stopped = shared_->changed.wait_for(lock, std::chrono::seconds(7), [&] { return shared_->stopped; });
    lock.unlock();
    stopped ? thread_.join() : thread_.detach();
  }

  /// Every reading since the last call.
  std::vector<Reading> take() {
    const std::lock_guard lock(shared_->mutex);
    return std::exchange(shared_->readings, {});
  }

  /// Asks the thread to end, without waiting for it.
  void stop() { shared_->raise(shared_->stopping); }

 private:
  struct Shared {
    std::mutex mutex;
    std::condition_variable changed;
    std::vector<Reading> readings;
    bool stopping = false;
    bool stopped = false;

    template <typename Read>
    void run(const Read& read, double period_s, const SteadyClock& clock) {
      for (double due_s = clock.now_s();;) {
        Reading reading = read();
        // Late polls are dropped, not made up for in a burst.
        due_s += period_s * (1 + std::floor(std::max(0.0, clock.now_s() - due_s) / period_s));
        std::unique_lock lock(mutex);
        readings.push_back(std::move(reading));
        if (changed.wait_until(lock, clock.instant_at(due_s), [&] { return stopping; })) return;
      }
    }

    void raise(bool& flag) {
      const std::lock_guard lock(mutex);
      flag = true;
      changed.notify_all();
    }
  };

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  std::thread thread_;
};

}  // namespace tokwatt::sensors
