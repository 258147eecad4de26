#pragma once

#include <sys/socket.h>

#include <cerrno>
#include <string>
#include <string_view>

#include "net/event_loop.hpp"

namespace tokwatt::net {

/// Bytes on their way into a socket that may be full.
class Outbox {
 public:
  std::string& bytes() { return bytes_; }

  /// Adds bytes for a connected socket, and copies only those that it does not take at once. `flush` comes next.
  void add(int socket, std::string_view bytes) {
    const ssize_t count = bytes_.empty() ? ::send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL) : 0;
    bytes_ += bytes.substr(count < 0 ? 0 : count);
  }

  /// Writes what fits, and has the loop report when there is room for the rest. False, with errno set, on an error.
  [[nodiscard]] bool flush(EventLoop& loop, int socket) {
    while (sent_ < bytes_.size()) {
      const ssize_t count = ::send(socket, bytes_.data() + sent_, bytes_.size() - sent_, MSG_NOSIGNAL);
      if (count < 0 && errno != EAGAIN) return false;
      if (count < 0) break;
      sent_ += count;
    }
    const bool full = sent_ < bytes_.size();
    if (full != waiting_) loop.want_writable(socket, full);
    waiting_ = full;
    if (!full) {
      bytes_.clear();
      if (bytes_.capacity() > kept_bytes) bytes_.shrink_to_fit();
      sent_ = 0;
    }
    return true;
  }

 private:
  static constexpr std::size_t kept_bytes = 1024;

  std::string bytes_;
  std::size_t sent_ = 0;
  bool waiting_ = false;
};

}  // namespace tokwatt::net
