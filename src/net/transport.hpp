#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/clock.hpp"

namespace tokwatt::net {

struct HttpRequest {
  std::string method = "GET";
  std::string target;  ///< the path and query
  std::vector<std::pair<std::string, std::string>> headers;
  std::string body;
};

struct Failure {
  enum class Kind { unreachable, tls, broken, timed_out, out_of_resources };
  Kind kind = Kind::broken;
  std::string message;
};

/// How late the bytes of a response that can wait may be read.
inline constexpr double unhurried_read_s = 0.002;

/// Hears one response: `on_status`, any number of `on_body`, then `on_end`; or `on_failure` at any point.
class ResponseHandler {
 public:
  virtual ~ResponseHandler() = default;
  /// Between the status and the body.
  virtual void on_header(std::string_view /*name*/, std::string_view /*value*/) {}
  virtual void on_status(int status) = 0;
  /// Body bytes without their transfer coding, and when they arrived.
  virtual void on_body(std::string_view bytes, double time_s) = 0;
  virtual void on_end(double time_s) = 0;
  virtual void on_failure(const Failure& failure, double time_s) = 0;
  /// A reused connection had been closed, and the request is being sent once more.
  virtual void on_retry() {}
  /// Asked after each read: whether the next bytes may be handed over `unhurried_read_s` late, with their true time.
  /// Two arrivals within that while would both get the later one's time.
  [[nodiscard]] virtual bool can_wait() { return false; }
};

using ExchangeId = std::uint64_t;

/// HTTP to one server, and timers, for one thread. Handlers and timers run only inside `sleep_until`.
class Transport : public Clock {
 public:
  /// `handler` must live until it has heard the end or a failure, or until `cancel`.
  virtual ExchangeId send(HttpRequest request, ResponseHandler& handler) = 0;
  /// The handler hears nothing more. May be called from a handler; an exchange that is over is ignored.
  virtual void cancel(ExchangeId exchange) = 0;
  virtual void at(double time_s, std::function<void()> action) = 0;
};

}  // namespace tokwatt::net
