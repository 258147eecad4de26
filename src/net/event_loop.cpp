#include "net/event_loop.hpp"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/error.hpp"
#include "base/format.hpp"
#include "net/transport.hpp"

namespace tokwatt::net {
namespace {

constexpr double unset = std::numeric_limits<double>::quiet_NaN();
constexpr double longest_sleep_s = 3600;
constexpr std::int64_t ns_per_s = 1'000'000'000;
constexpr int events_per_wait = 128;

/// Has `poller` report, one time only, that `inner` has an event.
bool watch_once(const Descriptor& poller, int operation, const Descriptor& inner) {
  epoll_event event{.events = EPOLLIN | EPOLLONESHOT, .data = {.u64 = static_cast<std::uint32_t>(inner.get())}};
  return epoll_ctl(poller.get(), operation, inner.get(), &event) == 0;
}

template <typename Instant>
std::int64_t nanoseconds_of(Instant instant) {
  return std::chrono::nanoseconds(instant.time_since_epoch()).count();
}

/// The wall clock at run time 0. It moves whenever the wall clock is set.
std::int64_t zero_unix_ns(const SteadyClock& clock) {
  constexpr double uninterrupted_s = 5e-6;
  for (int tries_left = 5;; --tries_left) {
    const double before_s = clock.now_s();
    const std::int64_t unix_ns = nanoseconds_of(std::chrono::system_clock::now());
    if (clock.now_s() - before_s < uninterrupted_s || tries_left == 0) return unix_ns - std::llround(before_s * 1e9);
  }
}

}  // namespace

EventLoop::EventLoop(const SteadyClock& clock)
    : clock_(clock),
      poller_(epoll_create1(EPOLL_CLOEXEC)),
      unhurried_poller_(epoll_create1(EPOLL_CLOEXEC)),
      alarm_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)),
      doorbell_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      alarm_s_(unset),
      read_buffer_(std::size_t{64} << 10) {
  if (!poller_ || !alarm_ || !doorbell_ || !watch(alarm_.get(), nullptr) || !watch(doorbell_.get(), nullptr) ||
      !watch_once(poller_, EPOLL_CTL_ADD, unhurried_poller_)) {
    throw RunError("cannot wait on sockets: this process is out of file descriptors. Raise `ulimit -n`.");
  }
}

bool EventLoop::control(int operation, int descriptor, bool writable) {
  epoll_event event{};
  event.events = writable ? EPOLLIN | EPOLLOUT : EPOLLIN;
  event.data.u64 = std::uint64_t{slots_[descriptor].generation} << 32 | static_cast<std::uint32_t>(descriptor);
  return epoll_ctl((slots_[descriptor].unhurried ? unhurried_poller_ : poller_).get(), operation, descriptor, &event) ==
         0;
}

bool EventLoop::watch(int descriptor, std::shared_ptr<Watcher> watcher, bool writable) {
  slots_.resize(std::max<std::size_t>(slots_.size(), descriptor + 1));
  if (!control(EPOLL_CTL_ADD, descriptor, writable)) return false;
  slots_[descriptor].watcher = std::move(watcher);
  return true;
}

void EventLoop::want_writable(int descriptor, bool writable) { control(EPOLL_CTL_MOD, descriptor, writable); }

void EventLoop::set_unhurried(int descriptor, bool unhurried) {
  if (std::exchange(slots_[descriptor].unhurried, unhurried) == unhurried) return;
  if (control(EPOLL_CTL_ADD, descriptor, false)) {
    epoll_ctl((unhurried ? poller_ : unhurried_poller_).get(), EPOLL_CTL_DEL, descriptor, nullptr);
  } else {
    slots_[descriptor].unhurried = !unhurried;
  }
}

void EventLoop::forget(int descriptor) {
  slots_[descriptor].unhurried = false;
  ++slots_[descriptor].generation;
  slots_[descriptor].watcher.reset();
}

void EventLoop::at(double time_s, std::function<void()> action) {
  timers_.push_back({time_s, timers_made_++, std::move(action)});
  std::push_heap(timers_.begin(), timers_.end(), std::greater());
}

void EventLoop::interrupt(std::function<void()> action) {
  const std::lock_guard lock(mutex_);
  interruptions_.push_back(std::move(action));
  eventfd_write(doorbell_.get(), 1);
}

void EventLoop::run_until(double time_s) {
  interrupted_ = false;
  do {
    set_alarm(timers_.empty() ? time_s : std::min(time_s, timers_.front().time_s));
    dispatch_events(poller_, -1);
    run_due_timers();
  } while (!interrupted_ && now_s() < time_s);
}

void EventLoop::run_due_timers() {
  // Timers that these ones set wait for the next turn, so that a backlog of them cannot keep the sockets waiting.
  const std::uint64_t made_before = timers_made_;
  const double time_s = now_s();
  while (!timers_.empty() && timers_.front().time_s <= time_s && timers_.front().order < made_before) {
    std::pop_heap(timers_.begin(), timers_.end(), std::greater());
    const std::function<void()> action = std::move(timers_.back().action);
    timers_.pop_back();
    action();
  }
}

void EventLoop::set_alarm(double time_s) {
  if (time_s == alarm_s_) return;
  alarm_s_ = time_s;
  const double now = now_s();
  const std::int64_t ns = nanoseconds_of(clock_.instant_at(std::clamp(time_s, now, now + longest_sleep_s)));
  const itimerspec when{.it_interval = {}, .it_value = {ns / ns_per_s, ns % ns_per_s}};
  timerfd_settime(alarm_.get(), TFD_TIMER_ABSTIME, &when, nullptr);
}

int EventLoop::dispatch_events(const Descriptor& poller, int timeout_ms) {
  std::array<epoll_event, events_per_wait> events;
  const int count = epoll_wait(poller.get(), events.data(), events.size(), timeout_ms);
  zero_unix_ns_ = zero_unix_ns(clock_);
  for (const epoll_event& event : std::span(events.data(), std::max(count, 0))) {
    const auto descriptor = static_cast<int>(event.data.u64 & UINT32_MAX);
    if (descriptor == alarm_.get()) {
      alarm_s_ = unset;  // setting it again also clears it
    } else if (descriptor == doorbell_.get()) {
      run_interruptions();
    } else if (descriptor == unhurried_poller_.get()) {
      at(now_s(), [this] { read_unhurried(); });
    } else if (slots_[descriptor].generation == event.data.u64 >> 32) {
      const std::shared_ptr<Watcher> held = slots_[descriptor].watcher;
      held->on_ready((event.events & ~EPOLLOUT) != 0, (event.events & EPOLLOUT) != 0);
    }
  }
  return count;
}

void EventLoop::read_unhurried() {
  const double from_s = now_s();
  const int count = dispatch_events(unhurried_poller_, 0);
  if (count > 0) return at(from_s + (count < events_per_wait ? unhurried_read_s : 0), [this] { read_unhurried(); });
  watch_once(poller_, EPOLL_CTL_MOD, unhurried_poller_);
}

void EventLoop::run_interruptions() {
  std::vector<std::function<void()>> actions;
  {
    const std::lock_guard lock(mutex_);
    eventfd_t rings = 0;
    eventfd_read(doorbell_.get(), &rings);
    actions.swap(interruptions_);
  }
  for (const auto& action : actions) action();
  interrupted_ = true;
}

void raise_open_file_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  // The kernel doubles its table of descriptors as they come, and in a process with threads each doubling stops the
  // caller for some tens of milliseconds. One high descriptor grows it for good, to a socket for every port.
  const Descriptor low(eventfd(0, EFD_CLOEXEC));
  const Descriptor high(fcntl(low.get(), F_DUPFD_CLOEXEC, std::min<rlim_t>(limit.rlim_cur - 1, UINT16_MAX)));
}

}  // namespace tokwatt::net
