#pragma once

#include <deque>
#include <list>
#include <memory>
#include <set>
#include <string>

#include "load/answer.hpp"
#include "load/generators.hpp"
#include "load/request_writer.hpp"
#include "workload/schedule.hpp"

namespace tokwatt::load {

/// One thread's share of the load.
class Generator final : public Load {
 public:
  Generator(net::Transport& transport, Endpoint endpoint, std::shared_ptr<const Workload> workload,
            workload::Share share);
  Generator(const Generator&) = delete;
  ~Generator() override;

  Traffic start(const workload::LevelLoad& order) override;
  void stop() override;
  void abandon() override;
  [[nodiscard]] std::int64_t open_requests() override;
  [[nodiscard]] bool exhausted() override;
  void collect(Batch& batch) override;

 private:
  class Flight;
  /// Requests have failed one after another since `since_s`.
  struct Outage {
    double since_s = 0;
    int failures = 0;
    std::string last_error;
  };

  /// A conversation between an answer and its next turn.
  struct Thinker {
    workload::PlannedRequest next;
    History history;
  };

  /// Runs `action` then, unless the level has stopped.
  void while_running(double time_s, std::function<void()> action);
  void admit_arrivals();
  void fill_slot(double time_s);
  void begin(const workload::PlannedRequest& planned);
  void send(const workload::PlannedRequest& planned, History history);
  [[nodiscard]] bool has_free_slot() const;
  /// Nothing if the conversation ends with this answer.
  [[nodiscard]] std::optional<Thinker> next_turn(Flight& flight, double time_s) const;
  void think(Thinker thinker);
  void send_waiting();
  void land(Flight& flight, double time_s);
  void record(Flight& flight);
  void watch();
  [[nodiscard]] bool has_stalled(const Answer& answer, double now_s) const;
  void give_up(const std::string& code, const std::string& message);

  net::Transport* transport_;
  Endpoint endpoint_;
  std::shared_ptr<const Workload> workload_;
  workload::Share share_;
  RequestWriter writer_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();  ///< timers may outlast this
  std::shared_ptr<bool> running_;                           ///< and their level

  int level_ = 0;
  std::optional<workload::Schedule> schedule_;
  std::optional<workload::PlannedRequest> next_;
  std::deque<workload::PlannedRequest> waiting_;  ///< due, but held back by the cap on concurrency
  std::list<Flight> flights_;
  std::list<Thinker> thinkers_;
  bool watching_ = false;
  bool ends_surprise_ = false;  ///< then every chunk of the level is read at once
  double last_token_s_ = 0;
  std::optional<Outage> outage_;

  TokenLedger ledger_;
  std::vector<Request> requests_;
  std::vector<Event> events_;
  std::set<std::pair<int, std::string_view>> remarked_;
  std::optional<std::string> fatal_;
};

}  // namespace tokwatt::load
