#pragma once

#include <memory>
#include <unordered_map>

#include "faults/fault.hpp"
#include "net/transport.hpp"

namespace tokwatt::faults {

/// Stands between the load generator and the simulated server: it stops the client, refuses requests or changes usage.
class FaultyTransport final : public net::Transport {
 public:
  FaultyTransport(net::Transport& inner, const Fault& fault, std::uint64_t seed);

  [[nodiscard]] double now_s() const override { return inner_->now_s(); }
  void sleep_until(double time_s) override { inner_->sleep_until(awake_at(time_s)); }
  net::ExchangeId send(net::HttpRequest request, net::ResponseHandler& handler) override;
  void cancel(net::ExchangeId exchange) override;
  void at(double time_s, std::function<void()> action) override;

 private:
  class Relay;

  [[nodiscard]] double awake_at(double time_s) const {
    return fault_.is(Kind::client_frozen, time_s) ? fault_.span.to_s : time_s;
  }

  net::Transport* inner_;
  Fault fault_;
  stats::Random random_;
  std::unordered_map<net::ExchangeId, std::shared_ptr<Relay>> relays_;
};

}  // namespace tokwatt::faults
