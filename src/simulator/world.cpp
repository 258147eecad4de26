#include "simulator/world.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "sensors/server_metrics.hpp"

namespace tokwatt::simulator {

/// Hands what the server writes straight to the client's handler.
class World::Exchange final : public net::ResponseStream {
 public:
  Exchange(World& world, net::ExchangeId id, net::ResponseHandler& handler)
      : world_(&world), id_(id), handler_(&handler) {}

  void start(int status, std::string_view) override {
    if (handler_) handler_->on_status(status);
  }
  void write(std::string_view bytes) override {
    if (handler_) handler_->on_body(bytes, world_->now_s_);
  }
  void end() override {
    net::ResponseHandler* handler = handler_;
    world_->cancel(id_);
    if (handler) handler->on_end(world_->now_s_);
  }
  [[nodiscard]] bool open() const override { return handler_ != nullptr; }
  void close() { handler_ = nullptr; }

 private:
  World* world_;
  net::ExchangeId id_;
  net::ResponseHandler* handler_;
};

World::World(const EngineSpec& engine, const GpuSpec& gpu, std::uint64_t seed, double now_s)
    : now_s_(now_s),
      devices_{{.uuid = gpu_uuid,
                .name = gpu_name,
                .sensor = "simulated",
                .index = 0,
                .power_limit_w = gpu.enforced_limit_w()}},
      gpu_(gpu, seed, now_s),
      server_(engine, gpu_, *this,
              [this](double time_s, std::function<void()> action) { at(time_s, std::move(action)); }) {}

World::~World() = default;

void World::sleep_until(double time_s) {
  while (!timers_.empty() && timers_.begin()->first <= time_s) {
    const auto timer = timers_.extract(timers_.begin());
    now_s_ = timer.key();
    timer.mapped()();
  }
  now_s_ = std::max(now_s_, time_s);
}

net::ExchangeId World::send(net::HttpRequest request, net::ResponseHandler& handler) {
  const net::ExchangeId id = ++last_exchange_;
  auto exchange = std::make_shared<Exchange>(*this, id, handler);
  exchanges_.emplace(id, exchange);
  at(now_s_, [this, request = std::move(request), exchange] { server_.handle(request, exchange); });
  return id;
}

void World::cancel(net::ExchangeId exchange) {
  if (const auto entry = exchanges_.extract(exchange)) entry.mapped()->close();
}

void World::at(double time_s, std::function<void()> action) {
  timers_.emplace(std::max(time_s, now_s_), std::move(action));
}

void World::watch_server() {
  std::ranges::move(sensors::server_metrics(server_.metrics(), now_s_), std::back_inserter(metrics_));
  at(now_s_ + 1, [this] { watch_server(); });
}

void World::collect(Batch& batch) {
  std::ranges::move(metrics_, std::back_inserter(batch.metrics));
  metrics_.clear();
  gpu_.idle_until(now_s_);
  for (const Sample& sample : gpu_.take_samples(now_s_)) {
    if (!devices_.empty()) batch.samples.push_back({.sample = sample});
  }
}

}  // namespace tokwatt::simulator
