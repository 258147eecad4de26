#include "net/connection.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <array>
#include <cstring>
#include <utility>

#include "base/format.hpp"

namespace tokwatt::net {
namespace {

void switch_on(int socket, int level, int option) {
  const int on = 1;
  setsockopt(socket, level, option, &on, sizeof on);
}

std::optional<std::int64_t> receive_stamp_ns(msghdr& message) {
  const cmsghdr* note = CMSG_FIRSTHDR(&message);
  if (note == nullptr || note->cmsg_level != SOL_SOCKET || note->cmsg_type != SCM_TIMESTAMPNS) return std::nullopt;
  timespec stamp{};
  std::memcpy(&stamp, CMSG_DATA(note), sizeof stamp);
  return std::int64_t{stamp.tv_sec} * 1'000'000'000 + stamp.tv_nsec;
}

}  // namespace

Connection::Connection(EventLoop& loop, Owner& owner, std::unique_ptr<TlsSession> tls)
    : loop_(&loop), owner_(&owner), tls_(std::move(tls)), parser_(HttpParser::Reads::responses, *this) {}

int Connection::open(const Address& address) {
  Descriptor socket(::socket(address.bytes.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket) return errno;
  switch_on(socket.get(), IPPROTO_TCP, TCP_NODELAY);
  switch_on(socket.get(), SOL_SOCKET, SO_TIMESTAMPNS);
  const auto* target = reinterpret_cast<const sockaddr*>(&address.bytes);
  if (::connect(socket.get(), target, address.size) != 0 && errno != EINPROGRESS) return errno;
  if (!loop_->watch(socket.get(), shared_from_this(), true)) return errno;
  socket_ = std::move(socket);
  return 0;
}

void Connection::begin(ExchangeId exchange, std::string_view request, ResponseHandler& handler) {
  exchange_ = exchange;
  handler_ = &handler;
  heard_ = false;
  last_read_s_ = loop_->now_s();
  if (tls_) {
    tls_->write(request);
  } else if (connected_) {
    outbox_.add(socket_.get(), request);
  } else {
    outbox_.bytes() += request;
  }
  // A socket that refuses the write is readable too, and its error comes out of that read.
  if (connected_) static_cast<void>(flush());
}

void Connection::close() {
  handler_ = nullptr;
  if (!socket_) return;
  const Descriptor closing = std::move(socket_);
  loop_->forget(closing.get());
}

void Connection::on_ready(bool readable, bool writable) {
  if (!connected_ && !finish_connecting()) return;
  // A server may refuse a long request and hang up before it is all written; its answer is still there to read.
  if (writable && !flush()) readable = true;
  if (readable) read();
}

bool Connection::finish_connecting() {
  int error = 0;
  socklen_t size = sizeof error;
  getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  if (error != 0) {
    lose(Failure::Kind::unreachable, formatted("cannot connect ({})", std::strerror(error)));
    return false;
  }
  loop_->want_writable(socket_.get(), false);
  connected_ = true;
  return true;
}

bool Connection::flush() {
  if (tls_) tls_->give_to_wire(outbox_.bytes());
  return outbox_.flush(*loop_, socket_.get());
}

void Connection::read() {
  const std::span<char> room = loop_->read_buffer();
  iovec data{room.data(), room.size()};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(timespec))> notes;
  msghdr message{.msg_iov = &data, .msg_iovlen = 1, .msg_control = notes.data(), .msg_controllen = notes.size()};
  const ssize_t count = recvmsg(socket_.get(), &message, 0);
  if (count < 0 && errno == EAGAIN) return;
  if (count < 0) return lose(Failure::Kind::broken, formatted("the connection broke ({})", std::strerror(errno)));

  const double now_s = loop_->now_s();
  const std::optional<std::int64_t> stamp_ns = receive_stamp_ns(message);
  const double stamp_s = stamp_ns ? loop_->run_time_of(*stamp_ns) : now_s;
  // Only a step of the wall clock puts a stamp far before the last read. Reordered packets put it slightly before.
  constexpr double reordering_s = 0.01;
  last_read_s_ = stamp_s < last_read_s_ - reordering_s ? now_s : std::max(last_read_s_, std::min(stamp_s, now_s));

  if (count == 0) return on_peer_closed();
  const std::string_view bytes(room.data(), count);
  tls_ ? decrypt(bytes) : parse(bytes);
  // Without the kernel's stamp, a late read would be a late token.
  const bool can_wait = stamp_ns && handler_ != nullptr && outbox_.bytes().empty() && handler_->can_wait();
  if (is_open()) loop_->set_unhurried(socket_.get(), can_wait);
}

void Connection::decrypt(std::string_view bytes) {
  tls_->take_from_wire(bytes);
  for (std::string_view plain; is_open() && !(plain = tls_->read(loop_->read_buffer())).empty();) parse(plain);
  if (!is_open()) return;
  if (tls_->state() == TlsSession::State::failed) return lose(Failure::Kind::tls, tls_->fault());
  if (tls_->state() == TlsSession::State::closed) return on_peer_closed();
  static_cast<void>(flush());
}

void Connection::parse(std::string_view bytes) {
  if (handler_ == nullptr) return lose(Failure::Kind::broken, "the server spoke unasked");
  if (!std::exchange(heard_, true)) owner_->on_heard(*this);
  const HttpParser::State state = parser_.feed(bytes);
  if (handler_ == nullptr) return;
  if (state == HttpParser::State::complete) return complete();
  if (state == HttpParser::State::malformed) {
    lose(Failure::Kind::broken, formatted("the answer is not valid HTTP ({})", parser_.fault()));
  }
}

void Connection::on_header(std::string_view name, std::string_view value) {
  if (handler_ != nullptr) handler_->on_header(name, value);
}

void Connection::on_status(int status) {
  if (handler_ != nullptr) handler_->on_status(status);
}

void Connection::on_body(std::string_view bytes) {
  if (handler_ != nullptr) handler_->on_body(bytes, last_read_s_);
}

void Connection::on_peer_closed() {
  if (handler_ != nullptr && parser_.finish() == HttpParser::State::complete) return complete();
  if (heard_) return lose(Failure::Kind::broken, "the server closed the connection in the middle of its answer");
  if (tls_ && !tls_->established()) {
    return lose(Failure::Kind::tls, "the server hung up on the TLS handshake. If it speaks plain HTTP, use http://");
  }
  lose(Failure::Kind::broken, "the server closed the connection without an answer");
}

void Connection::complete() {
  handler_ = nullptr;
  served_before_ = true;
  loop_->set_unhurried(socket_.get(), false);
  if (!parser_.keep_alive() || !outbox_.bytes().empty()) close();
  owner_->on_complete(*this, last_read_s_);
}

void Connection::lose(Failure::Kind kind, std::string message) {
  close();
  owner_->on_lost(*this, {kind, std::move(message)}, loop_->now_s());
}

}  // namespace tokwatt::net
