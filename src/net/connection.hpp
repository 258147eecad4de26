#pragma once

#include <sys/socket.h>

#include <memory>
#include <optional>
#include <string>

#include "net/event_loop.hpp"
#include "net/http_parser.hpp"
#include "net/outbox.hpp"
#include "net/tls.hpp"
#include "net/transport.hpp"

namespace tokwatt::net {

struct Address {
  sockaddr_storage bytes{};
  socklen_t size = 0;
};

/// One client socket, which carries one exchange at a time.
class Connection final : public EventLoop::Watcher,
                         HttpParser::Listener,
                         public std::enable_shared_from_this<Connection> {
 public:
  /// Hears how each exchange ends. The response itself goes straight to its handler.
  class Owner {
   public:
    virtual ~Owner() = default;
    /// The first bytes of a response have come, so its request will not be sent again.
    virtual void on_heard(Connection& connection) = 0;
    virtual void on_complete(Connection& connection, double time_s) = 0;
    /// The connection is closed by now. It may have been idle.
    virtual void on_lost(Connection& connection, const Failure& failure, double time_s) = 0;
  };

  Connection(EventLoop& loop, Owner& owner, std::unique_ptr<TlsSession> tls);

  /// Begins to connect. Returns 0, or errno.
  [[nodiscard]] int open(const Address& address);
  /// The owner and the handler hear nothing from inside this call.
  void begin(ExchangeId exchange, std::string_view request, ResponseHandler& handler);
  /// Nobody hears any more.
  void close();

  [[nodiscard]] bool is_open() const { return static_cast<bool>(socket_); }
  [[nodiscard]] ExchangeId exchange() const { return exchange_; }
  [[nodiscard]] bool ever_connected() const { return connected_; }
  /// Whether it had served before, and no byte of this exchange's response has come.
  [[nodiscard]] bool went_stale() const { return served_before_ && !heard_; }
  [[nodiscard]] double last_read_s() const { return last_read_s_; }

 private:
  void on_ready(bool readable, bool writable) override;
  void on_header(std::string_view name, std::string_view value) override;
  void on_status(int status) override;
  void on_body(std::string_view bytes) override;

  bool finish_connecting();
  [[nodiscard]] bool flush();
  void read();
  void decrypt(std::string_view bytes);
  void parse(std::string_view bytes);
  void on_peer_closed();
  void complete();
  void lose(Failure::Kind kind, std::string message);

  EventLoop* loop_;
  Owner* owner_;
  Descriptor socket_;
  bool connected_ = false;
  bool served_before_ = false;
  bool heard_ = false;
  double last_read_s_ = 0;
  ResponseHandler* handler_ = nullptr;
  ExchangeId exchange_ = 0;
  std::unique_ptr<TlsSession> tls_;
  HttpParser parser_;
  Outbox outbox_;
};

}  // namespace tokwatt::net
