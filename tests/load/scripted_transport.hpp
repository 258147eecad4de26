#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "load/generators.hpp"

namespace tokwatt::load {

using namespace workload;

/// A response, with its times counted from the request.
struct Script {
  enum class Ending { ends, breaks, hangs };

  std::vector<std::pair<double, std::string>> reads;
  int status = 200;
  Ending ending = Ending::ends;
  net::Failure failure = {net::Failure::Kind::broken, "the connection broke"};
};

/// A server in virtual time that plays a script for each request.
class ScriptedTransport final : public net::Transport {
 public:
  using Writer = std::function<Script(const net::HttpRequest&)>;

  explicit ScriptedTransport(Writer writer) : writer_(std::move(writer)) {}
  explicit ScriptedTransport(const Script& script) : writer_([script](const net::HttpRequest&) { return script; }) {}

  [[nodiscard]] double now_s() const override { return now_s_; }
  void at(double time_s, std::function<void()> action) override { timers_.emplace(time_s, std::move(action)); }
  void cancel(net::ExchangeId exchange) override { open_.erase(exchange); }

  void sleep_until(double time_s) override {
    while (!timers_.empty() && timers_.begin()->first <= time_s) {
      const auto timer = timers_.extract(timers_.begin());
      now_s_ = std::max(now_s_, timer.key());
      timer.mapped()();
    }
    now_s_ = std::max(now_s_, time_s);
  }

  net::ExchangeId send(net::HttpRequest request, net::ResponseHandler& handler) override {
    const auto script = std::make_shared<Script>(writer_(request));
    sent.push_back(std::move(request));
    const net::ExchangeId id = sent.size();
    open_.insert(id);
    most_open = std::max(most_open, open_.size());
    const auto later = [&](double delay_s, const std::function<void()>& action) {
      at(now_s_ + delay_s, [this, id, action] {
        if (open_.contains(id)) action();
      });
    };
    if (!script->reads.empty() || script->ending == Script::Ending::ends)
      later(0, [=, &handler] { handler.on_status(script->status); });
    for (const auto& read : script->reads)
      later(read.first, [this, id, script, &read, &handler] {
        handler.on_body(read.second, now_s_);
        if (open_.contains(id)) waits += handler.can_wait() ? 'w' : '-';
      });
    if (script->ending == Script::Ending::hangs) return id;
    later(script->reads.empty() ? 0 : script->reads.back().first, [this, id, script, &handler] {
      cancel(id);
      if (script->ending == Script::Ending::ends) return handler.on_end(now_s_);
      handler.on_failure(script->failure, now_s_);
    });
    return id;
  }

  std::vector<net::HttpRequest> sent;
  std::size_t most_open = 0;
  std::string waits;  ///< after each read: w if the next could wait

 private:
  Writer writer_;
  double now_s_ = 0;
  std::multimap<double, std::function<void()>> timers_;
  std::set<net::ExchangeId> open_;
};

inline std::string event(const std::string& json) { return "data: " + json + "\n\n"; }
inline std::string text(const std::string& piece) {
  return event(R"({"id":"c","choices":[{"text":")" + piece + R"(","finish_reason":null}]})");
}
inline std::string delta(const std::string& fields) { return event(R"({"choices":[{"delta":{)" + fields + "}}]}"); }
inline std::string usage(int output_tokens, int input_tokens = 7) {
  return event(R"({"choices":[],"usage":{"prompt_tokens":)" + std::to_string(input_tokens) +
               R"(,"completion_tokens":)" + std::to_string(output_tokens) + "}}");
}
inline const std::string done = "data: [DONE]\n\n";

/// `chunks` events, the first after `gap_s`, then usage.
inline Script paced(int chunks, double gap_s, int tokens, int input_tokens = 7) {
  Script script;
  for (int chunk = 1; chunk <= chunks; ++chunk) script.reads.emplace_back(chunk * gap_s, text(" a"));
  script.reads.emplace_back(chunks * gap_s, usage(tokens, input_tokens) + done);
  return script;
}

/// What a recording would hold.
struct Recorded {
  void take(Load& load) {
    Batch batch;
    load.collect(batch);
    for (Request& request : batch.requests) requests[request.id] = std::move(request);
    for (const TokenBin& row : batch.tokens) bins[row.bin] += row.tokens;
    for (const Event& told : batch.events) codes.push_back(told.code);
  }

  [[nodiscard]] double tokens() const {
    double sum = 0;
    for (const auto& [bin, tokens] : bins) sum += tokens;
    return sum;
  }

  std::map<std::int64_t, Request> requests;
  std::map<std::int64_t, double> bins;
  std::vector<std::string> codes;
};

inline Recorded run(ScriptedTransport& transport, const Workload& workload, const LevelLoad& order, double seconds,
                    const Endpoint& endpoint = {}) {
  const auto load = make_load(transport, endpoint, workload);
  load->start(order);
  transport.sleep_until(transport.now_s() + seconds);
  load->stop();
  load->abandon();
  Recorded recorded;
  recorded.take(*load);
  return recorded;
}

}  // namespace tokwatt::load
