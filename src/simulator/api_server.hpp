#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "net/http_server.hpp"
#include "simulator/engine.hpp"

namespace tokwatt::simulator {

/// The name by which any client can tell that its figures are simulated.
inline constexpr const char* model_name = "tokwatt-simulated";

/// The engine behind vLLM's routes. A token is a word.
class ApiServer {
 public:
  using Timer = std::function<void(double time_s, std::function<void()> action)>;

  /// `clock` and `gpu` must outlive it.
  ApiServer(const EngineSpec& spec, Gpu& gpu, const Clock& clock, Timer at);

  void handle(const net::HttpRequest& request, const std::shared_ptr<net::ResponseStream>& response);
  /// The page of /metrics.
  [[nodiscard]] std::string metrics() const;
  [[nodiscard]] std::int64_t generated_tokens() const { return generated_tokens_; }

  /// Takes no step before then. While it has requests, its GPU spins at `spinning_w` above idle.
  void hang(double until_s, double spinning_w) { hang_ = {until_s, spinning_w}; }
  void reset_counters() { prompt_tokens_ = generated_tokens_ = 0; }

 private:
  struct Answer {
    Job job;
    std::shared_ptr<net::ResponseStream> response;
    bool chat = false;
    bool streamed = false;
    bool with_usage = false;
    int sent_tokens = 0;
  };

  struct Hang {
    double until_s = 0;
    double spinning_w = 0;
  };

  void accept(const std::string& body, bool chat, const std::shared_ptr<net::ResponseStream>& response);
  void begin_step();
  void end_step(const Step& step);
  void count(const Step& step);
  static void finish(const Answer& answer);

  Engine engine_;
  Gpu* gpu_;
  const Clock* clock_;
  Timer at_;
  std::optional<Hang> hang_;
  bool stepping_ = false;
  std::uint64_t jobs_ = 0;
  std::int64_t prompt_tokens_ = 0;
  std::int64_t generated_tokens_ = 0;
  std::map<std::uint64_t, Answer> waiting_;
  std::vector<Answer> running_;
};

}  // namespace tokwatt::simulator
