#include <pthread.h>

#include <csignal>
#include <future>
#include <thread>

#include "load/combined_load.hpp"
#include "load/generator.hpp"
#include "net/http_transport.hpp"

namespace tokwatt::load {
namespace {

/// A generator on a thread of its own. Each call runs over there between two reads, so the token path takes no lock.
class LoadThread final : public Load {
 public:
  LoadThread(const Endpoint& endpoint, std::shared_ptr<const Workload> workload, const SteadyClock& clock,
             workload::Share share)
      : transport_(endpoint.url, clock),
        generator_(transport_, endpoint, std::move(workload), share),
        thread_([this] { run(); }) {}

  ~LoadThread() override {
    transport_.interrupt([this] { leaving_ = true; });
    thread_.join();
  }

  Traffic start(const workload::LevelLoad& order) override {
    Traffic traffic;
    call([&] { traffic = generator_.start(order); });
    return traffic;
  }

  void stop() override {
    call([&] { generator_.stop(); });
  }

  void abandon() override {
    call([&] { generator_.abandon(); });
  }

  std::int64_t open_requests() override {
    std::int64_t open = 0;
    call([&] { open = generator_.open_requests(); });
    return open;
  }

  bool exhausted() override {
    bool exhausted = false;
    call([&] { exhausted = generator_.exhausted(); });
    return exhausted;
  }

  void collect(Batch& batch) override {
    call([&] { generator_.collect(batch); });
  }

 private:
  void run() {
    pthread_setname_np(pthread_self(), "tokwatt-load");
    sigset_t interruptions;
    sigemptyset(&interruptions);
    sigaddset(&interruptions, SIGINT);
    sigaddset(&interruptions, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &interruptions, nullptr);
    constexpr double a_while_s = 60;
    while (!leaving_) transport_.sleep_until(transport_.now_s() + a_while_s);
  }

  void call(const std::function<void()>& action) {
    const auto task = std::make_shared<std::packaged_task<void()>>(action);
    std::future<void> done = task->get_future();
    transport_.interrupt([task] { (*task)(); });
    done.get();
  }

  net::HttpTransport transport_;
  Generator generator_;
  bool leaving_ = false;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<Load> make_threaded_load(const Endpoint& endpoint, Workload workload, const SteadyClock& clock,
                                         int threads, workload::Share share) {
  const auto shared = std::make_shared<const Workload>(std::move(workload));
  std::vector<std::unique_ptr<Load>> parts;
  for (int thread = 0; thread < threads; ++thread) {
    const workload::Share part{.index = thread * share.count + share.index, .count = threads * share.count};
    parts.push_back(std::make_unique<LoadThread>(endpoint, shared, clock, part));
  }
  return combined(std::move(parts));
}

}  // namespace tokwatt::load
