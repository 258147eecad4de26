#pragma once

#include <map>
#include <memory>
#include <unordered_map>

#include "net/transport.hpp"
#include "sensors/meter.hpp"
#include "simulator/api_server.hpp"

namespace tokwatt::simulator {

/// The simulated server and its GPU in virtual time: a transport to the one and a meter on the other.
class World final : public net::Transport, public sensors::Meter {
 public:
  World(const EngineSpec& engine, const GpuSpec& gpu, std::uint64_t seed, double now_s);
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World() override;

  [[nodiscard]] double now_s() const override { return now_s_; }
  void sleep_until(double time_s) override;
  net::ExchangeId send(net::HttpRequest request, net::ResponseHandler& handler) override;
  void cancel(net::ExchangeId exchange) override;
  void at(double time_s, std::function<void()> action) override;

  [[nodiscard]] const std::vector<Device>& devices() const override { return devices_; }
  void collect(Batch& batch) override;
  void remove_sensor() { devices_.clear(); }
  /// Records the server's /metrics once a second from now on, as a live run does.
  void watch_server();

  Gpu& gpu() { return gpu_; }
  ApiServer& server() { return server_; }

 private:
  class Exchange;

  double now_s_;
  std::multimap<double, std::function<void()>> timers_;
  std::unordered_map<net::ExchangeId, std::shared_ptr<Exchange>> exchanges_;
  net::ExchangeId last_exchange_ = 0;
  std::vector<Device> devices_;
  std::vector<ServerMetric> metrics_;
  Gpu gpu_;
  ApiServer server_;
};

}  // namespace tokwatt::simulator
