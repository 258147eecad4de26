#include "faults/faulty_transport.hpp"

#include <algorithm>
#include <cmath>

namespace tokwatt::faults {
namespace {

/// The total goes too, since it would give the true count away.
std::string with_usage_scaled(std::string text, double factor) {
  constexpr std::string_view key = R"("completion_tokens":)";
  if (text.find(key) == std::string::npos) return text;
  const std::size_t at = text.find(key) + key.size();
  const int tokens = std::stoi(text.substr(at));
  return text.replace(at, text.find('}', at) - at, std::to_string(std::lround(tokens * factor)));
}

}  // namespace

class FaultyTransport::Relay final : public net::ResponseHandler, public std::enable_shared_from_this<Relay> {
 public:
  Relay(FaultyTransport& transport, net::ResponseHandler& handler) : transport_(&transport), handler_(&handler) {}

  void close() { handler_ = nullptr; }
  void on_status(int status) override {
    deliver([status](net::ResponseHandler& handler, double) { handler.on_status(status); });
  }
  void on_end(double /*time_s*/) override {
    deliver([](net::ResponseHandler& handler, double time_s) { handler.on_end(time_s); });
  }
  void on_failure(const net::Failure& failure, double /*time_s*/) override {
    deliver([failure](net::ResponseHandler& handler, double time_s) { handler.on_failure(failure, time_s); });
  }
  void on_body(std::string_view bytes, double sent_s) override {
    const Fault& fault = transport_->fault_;
    if (!fault.span.holds(sent_s))
      return deliver_now([&](auto& handler, double at_s) { handler.on_body(bytes, at_s); });
    std::string text(bytes);
    if (fault.kind == Kind::usage_low) text = with_usage_scaled(std::move(text), 1 - fault.size);
    if (fault.kind == Kind::usage_high) text = with_usage_scaled(std::move(text), 1 + fault.size);
    deliver([text = std::move(text)](net::ResponseHandler& handler, double time_s) { handler.on_body(text, time_s); });
  }

 private:
  template <typename Action>
  void deliver_now(const Action& action) {
    const std::shared_ptr<Relay> kept = shared_from_this();  // the handler may cancel this exchange
    if (handler_ != nullptr) action(*handler_, transport_->now_s());
  }

  template <typename Action>
  void deliver(const Action& action) {
    if (!transport_->fault_.is(Kind::client_frozen, transport_->now_s())) return deliver_now(action);
    transport_->at(transport_->now_s(), [kept = shared_from_this(), action] { kept->deliver_now(action); });
  }

  FaultyTransport* transport_;
  net::ResponseHandler* handler_;
};

FaultyTransport::FaultyTransport(net::Transport& inner, const Fault& fault, std::uint64_t seed)
    : inner_(&inner), fault_(fault), random_(seed) {}

net::ExchangeId FaultyTransport::send(net::HttpRequest request, net::ResponseHandler& handler) {
  if (fault_.is(Kind::server_errors, now_s()) && random_.uniform() < fault_.size) request.target = "/refused";
  auto relay = std::make_shared<Relay>(*this, handler);
  const net::ExchangeId exchange = inner_->send(std::move(request), *relay);
  relays_.emplace(exchange, std::move(relay));
  return exchange;
}

void FaultyTransport::cancel(net::ExchangeId exchange) {
  inner_->cancel(exchange);
  if (const auto entry = relays_.extract(exchange)) entry.mapped()->close();
}

void FaultyTransport::at(double time_s, std::function<void()> action) {
  inner_->at(awake_at(time_s), std::move(action));
}

}  // namespace tokwatt::faults
