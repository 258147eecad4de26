#include "net/http_transport.hpp"

#include <netdb.h>
#include <strings.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <unordered_map>

#include "base/format.hpp"
#include "base/version.hpp"
#include "net/connection.hpp"

namespace tokwatt::net {
namespace {

// Most servers close an idle connection after 5 s.
constexpr double max_idle_s = 4;

using Headers = decltype(HttpRequest::headers);

Headers default_headers(const Url& url) {
  Headers headers = {
      {"Host", url.authority()}, {"User-Agent", formatted("tokwatt/{}", version())}, {"Accept-Encoding", "identity"}};
  if (!url.credentials.empty()) headers.emplace_back("Authorization", url.basic_authorization());
  return headers;
}

std::string wire_form(const HttpRequest& request, const Headers& defaults) {
  std::string wire;
  wire.reserve(request.body.size() + 256);
  wire.append(request.method).append(" ").append(request.target).append(" HTTP/1.1\r\n");
  const auto add = [&](const std::string& name, const std::string& value) {
    wire.append(name).append(": ").append(value).append("\r\n");
  };
  for (const auto& header : defaults) {
    const auto replaces = [&](const auto& own) { return strcasecmp(own.first.c_str(), header.first.c_str()) == 0; };
    if (std::none_of(request.headers.begin(), request.headers.end(), replaces)) add(header.first, header.second);
  }
  for (const auto& [name, value] : request.headers) add(name, value);
  if (request.method != "GET") add("Content-Length", std::to_string(request.body.size()));
  wire.append("\r\n").append(request.body);
  return wire;
}

Failure failure_to_open(int error, const Address& address, bool ever_reached, std::size_t open_requests) {
  const auto shortage = [&](const std::string& what, std::string_view remedy) {
    return Failure{Failure::Kind::out_of_resources,
                   formatted("this client ran out of {} with {} requests open. {}", what, open_requests, remedy)};
  };
  if (error == EMFILE || error == ENFILE) {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    return shortage(formatted("file descriptors (the limit is {})", limit.rlim_cur),
                    "Raise `ulimit -n`, or offer less load");
  }
  // A host without IPv6 gives the same error for ::1.
  if (error == EADDRNOTAVAIL && (ever_reached || address.bytes.ss_family == AF_INET)) {
    return shortage("local ports",
                    "Widen net.ipv4.ip_local_port_range, or spread the load over hosts with tokwatt-mpi");
  }
  if (error == ENOBUFS || error == ENOMEM || error == ENOSPC) return shortage("kernel memory", "Offer less load");
  return {Failure::Kind::unreachable, formatted("cannot connect ({})", std::strerror(error))};
}

}  // namespace

class HttpTransport::Pool final : public Connection::Owner {
 public:
  Pool(const Url& url, const SteadyClock& clock)
      : loop(clock), url_(url), headers_(default_headers(url)), trust_(url.tls ? load_trust() : nullptr) {
    resolve();
  }

  ExchangeId send(const HttpRequest& request, ResponseHandler& handler) {
    const ExchangeId id = ++exchanges_made_;
    Exchange& exchange = exchanges_[id] = {.handler = &handler, .wire = wire_form(request, headers_)};
    drop_stale();
    while (!idle_.empty() && !idle_.back()->is_open()) idle_.pop_back();
    if (idle_.empty()) {
      connect(id, exchange);
    } else {
      exchange.connection = std::move(idle_.back());
      idle_.pop_back();
      exchange.connection->begin(id, exchange.wire, handler);
    }
    return id;
  }

  void cancel(ExchangeId id) {
    const auto node = exchanges_.extract(id);
    if (node && node.mapped().connection) node.mapped().connection->close();
  }

  EventLoop loop;

 private:
  struct Exchange {
    ResponseHandler* handler = nullptr;
    std::string wire;  ///< kept until the response begins, for another address or the one retry
    std::shared_ptr<Connection> connection;
    std::size_t address = 0;
    std::size_t addresses_tried = 0;
  };

  void resolve() {
    const addrinfo wanted{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    lookup_error_ = getaddrinfo(url_.host.c_str(), std::to_string(url_.port).c_str(), &wanted, &found);
    if (lookup_error_ != 0) return;
    for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
      Address& address = addresses_.emplace_back();
      address.size = entry->ai_addrlen;
      std::memcpy(&address.bytes, entry->ai_addr, entry->ai_addrlen);
    }
    freeaddrinfo(found);
  }

  /// Tries each address in turn, from the one that answered last.
  void connect(ExchangeId id, Exchange& exchange, Failure failure = {}) {
    if (addresses_.empty() && id > 1) resolve();
    if (addresses_.empty()) {
      failure = {Failure::Kind::unreachable,
                 formatted("cannot look up its host name ({})", gai_strerror(lookup_error_))};
    }
    while (exchange.addresses_tried < addresses_.size() && failure.kind != Failure::Kind::out_of_resources) {
      exchange.address =
          (exchange.addresses_tried++ == 0 ? reached_.value_or(0) : exchange.address + 1) % addresses_.size();
      auto tls = trust_ ? std::make_unique<TlsSession>(*trust_, url_.host) : nullptr;
      exchange.connection = std::make_shared<Connection>(loop, *this, std::move(tls));
      const int error = exchange.connection->open(addresses_[exchange.address]);
      if (error == 0) return exchange.connection->begin(id, exchange.wire, *exchange.handler);
      failure =
          failure_to_open(error, addresses_[exchange.address], reached_ == exchange.address, exchanges_.size() - 1);
    }
    loop.at(loop.now_s(), [this, id, failure] { fail(id, failure, loop.now_s()); });
  }

  void fail(ExchangeId id, const Failure& failure, double time_s) {
    if (const auto node = exchanges_.extract(id)) node.mapped().handler->on_failure(failure, time_s);
  }

  void on_heard(Connection& connection) override { std::string().swap(exchanges_.at(connection.exchange()).wire); }

  void on_complete(Connection& connection, double time_s) override {
    const auto node = exchanges_.extract(connection.exchange());
    if (node.mapped().addresses_tried > 0) reached_ = node.mapped().address;
    if (connection.is_open()) idle_.push_back(node.mapped().connection);
    drop_stale_later();
    node.mapped().handler->on_end(time_s);
  }

  void on_lost(Connection& connection, const Failure& failure, double time_s) override {
    const auto found = exchanges_.find(connection.exchange());
    if (found == exchanges_.end()) return;
    auto& [id, exchange] = *found;
    if (!connection.ever_connected()) return connect(id, exchange, failure);
    if (!connection.went_stale()) return fail(id, failure, time_s);
    connect(id, exchange);
    exchange.handler->on_retry();
  }

  void drop_stale() {
    const double oldest_s = loop.now_s() - max_idle_s;
    for (; !idle_.empty() && idle_.front()->last_read_s() <= oldest_s; idle_.pop_front()) idle_.front()->close();
  }

  void drop_stale_later() {
    if (idle_.empty() || std::exchange(sweep_is_set_, true)) return;
    loop.at(loop.now_s() + max_idle_s / 8, [this] {
      sweep_is_set_ = false;
      drop_stale();
      drop_stale_later();
    });
  }

  Url url_;
  Headers headers_;
  std::shared_ptr<ssl_ctx_st> trust_;
  std::vector<Address> addresses_;
  int lookup_error_ = 0;
  std::optional<std::size_t> reached_;
  std::unordered_map<ExchangeId, Exchange> exchanges_;
  ExchangeId exchanges_made_ = 0;
  std::deque<std::shared_ptr<Connection>> idle_;  ///< the most recently used last
  bool sweep_is_set_ = false;
};

HttpTransport::HttpTransport(const Url& url, const SteadyClock& clock) {
  raise_open_file_limit();
  pool_ = std::make_unique<Pool>(url, clock);
}

HttpTransport::~HttpTransport() = default;

double HttpTransport::now_s() const { return pool_->loop.now_s(); }
void HttpTransport::sleep_until(double time_s) { pool_->loop.run_until(time_s); }
ExchangeId HttpTransport::send(HttpRequest request, ResponseHandler& handler) { return pool_->send(request, handler); }
void HttpTransport::cancel(ExchangeId exchange) { pool_->cancel(exchange); }
void HttpTransport::at(double time_s, std::function<void()> action) { pool_->loop.at(time_s, std::move(action)); }
void HttpTransport::interrupt(std::function<void()> action) { pool_->loop.interrupt(std::move(action)); }

}  // namespace tokwatt::net
