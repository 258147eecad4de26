#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/json_fwd.hpp"
#include "net/http_server.hpp"
#include "simulator/engine.hpp"
#include "simulator/length_histogram.hpp"
#include "simulator/replies.hpp"

namespace tokwatt::simulator {

/// The engine behind vLLM's routes.
class ApiServer {
 public:
  using Timer = std::function<void(double time_s, std::function<void()> action)>;

  /// `clock` and `gpu` must outlive it.
  ApiServer(const EngineSpec& spec, Gpu& gpu, const Clock& clock, Timer at);

  void handle(const net::HttpRequest& request, const std::shared_ptr<net::ResponseStream>& response);
  /// The page of /metrics.
  [[nodiscard]] std::string metrics() const;
  [[nodiscard]] std::int64_t generated_tokens() const { return counters_.generated_tokens; }

  /// Takes no step before then. While it has requests, its GPU spins at `spinning_w` above idle.
  void hang(double until_s, double spinning_w) { hang_ = {until_s, spinning_w}; }
  void reset_counters() { counters_ = {}; }

 private:
  /// One job's part of a response. Each input of an embeddings request is a job, and only the last has the body.
  struct Answer {
    Job job;
    std::shared_ptr<net::ResponseStream> response;
    AnswerForm form;
    std::string embeddings;
    int sent_tokens = 0;
  };

  struct Counters {
    std::int64_t prompt_tokens = 0;
    std::int64_t generated_tokens = 0;
    std::int64_t cache_queries = 0;
    std::int64_t cache_hits = 0;
    std::int64_t preemptions = 0;
    LengthHistogram prompts;
    LengthHistogram answers;
  };

  struct Hang {
    double until_s = 0;
    double spinning_w = 0;
  };

  void accept(const Json& request, bool chat, const std::shared_ptr<net::ResponseStream>& response);
  void accept_embeddings(const Json& request, const std::shared_ptr<net::ResponseStream>& response);
  void wake();
  void begin_step();
  void end_step(const Step& step);
  void follow_schedule(const Step& step);
  void count(const Step& step);
  static void finish(const Answer& answer);

  Engine engine_;
  Gpu* gpu_;
  const Clock* clock_;
  Timer at_;
  std::optional<Hang> hang_;
  bool stepping_ = false;
  std::uint64_t jobs_ = 0;
  Counters counters_;
  TokenEvents token_events_;
  std::map<std::uint64_t, Answer> waiting_;
  std::vector<Answer> running_;
};

}  // namespace tokwatt::simulator
