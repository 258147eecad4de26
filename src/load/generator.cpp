#include "load/generator.hpp"

#include <algorithm>
#include <climits>

#include "base/error.hpp"
#include "base/format.hpp"
#include "load/prompts.hpp"
#include "load/remarks.hpp"
#include "load/traffic.hpp"

namespace tokwatt::load {
namespace {

constexpr double watch_period_s = 0.25;
constexpr double default_stall_timeout_s = 120;
constexpr double default_queue_timeout_s = 1800;
constexpr double end_after_done_s = 0.05;
constexpr double pause_after_failure_s = 0.1;  // or a closed loop would spin on a server that refuses at once
constexpr double longest_outage_s = 30;
constexpr int fewest_outage_failures = 3;
constexpr int sends_between_reads = 32;

Request record_of(const workload::PlannedRequest& planned, const workload::Spec& spec) {
  Request request{.id = planned.id,
                  .level = planned.level,
                  .due_s = planned.due_s,
                  .asked_input_tokens = planned.input_tokens,
                  .asked_output_tokens = planned.output_tokens};
  if (planned.turns == 1 && spec.turns.high() == 1) return request;
  request.conversation = static_cast<int>(planned.conversation);
  request.turn = planned.turn + 1;
  request.turns = planned.turns;
  return request;
}

}  // namespace

/// A request on its way. Landing destroys it, so that is the last thing that any of these does.
class Generator::Flight final : public net::ResponseHandler {
 public:
  Flight(Generator& generator, Request request)
      : answer(std::move(request), generator.ledger_), generator_(&generator) {}

  void on_status(int status) override { answer.take_status(status); }
  void on_retry() override { answer.request().retried = true; }

  bool can_wait() override {
    unhurried = !generator_->ends_surprise_ && answer.flows_evenly(2 * net::unhurried_read_s);
    return unhurried;
  }

  void on_body(std::string_view bytes, double time_s) override {
    answer.take_body(bytes, time_s);
    if (answer.over()) return generator_->land(*this, time_s);
    if (answer.said_done() && !lingering_) linger(time_s);
  }

  void on_end(double time_s) override {
    answer.end(time_s);
    generator_->land(*this, time_s);
  }

  void on_failure(const net::Failure& failure, double time_s) override {
    // The server is not to blame for this one, so the request stays unfinished.
    if (failure.kind == net::Failure::Kind::out_of_resources)
      return generator_->give_up("client_exhausted", failure.message + ".");
    answer.fail(Answer::Fault::connection, failure.message, time_s);
    generator_->land(*this, time_s);
  }

  Answer answer;
  workload::PlannedRequest planned;
  History history;  ///< kept only if another turn follows
  bool unhurried = false;
  net::ExchangeId exchange = 0;
  std::list<Flight>::iterator place;
  std::weak_ptr<bool> level_running;

 private:
  /// Waits a moment for the response's end, so that its connection can be used again.
  void linger(double time_s) {
    lingering_ = std::make_shared<bool>();
    generator_->transport_->at(time_s + end_after_done_s, [this, alive = std::weak_ptr(lingering_)] {
      if (!alive.expired()) on_end(generator_->transport_->now_s());
    });
  }

  Generator* generator_;
  std::shared_ptr<bool> lingering_;
};

Generator::Generator(net::Transport& transport, Endpoint endpoint, std::shared_ptr<const Workload> workload,
                     workload::Share share)
    : transport_(&transport),
      endpoint_(std::move(endpoint)),
      workload_(std::move(workload)),
      share_(share),
      writer_(endpoint_, *workload_) {}

Generator::~Generator() {
  for (const Flight& flight : flights_) transport_->cancel(flight.exchange);
}

Traffic Generator::start(const workload::LevelLoad& order) {
  const Traffic traffic = traffic_of(*workload_, order);
  running_ = std::make_shared<bool>();
  level_ = order.level;
  outage_.reset();
  ends_surprise_ = false;
  thinkers_.clear();
  schedule_.emplace(workload_->spec, order, share_);
  next_ = schedule_->next();
  if (schedule_->closed_loop()) {
    for (int slot = 0; slot < *schedule_->slots(); ++slot) {
      while_running(order.start_s, [this, start_s = order.start_s] { fill_slot(start_s); });
    }
  } else if (next_) {
    while_running(next_->due_s, [this] { admit_arrivals(); });
  }
  return traffic;
}

void Generator::stop() {
  running_.reset();
  thinkers_.clear();
  send_waiting();
}

void Generator::abandon() {
  waiting_.clear();
  while (!flights_.empty()) {
    Answer& answer = flights_.front().answer;
    if (answer.said_done()) answer.end(transport_->now_s());
    answer.close();
    record(flights_.front());
  }
}

std::int64_t Generator::open_requests() { return static_cast<std::int64_t>(flights_.size() + waiting_.size()); }

bool Generator::exhausted() {
  const auto goes_on = [](const Flight& flight) { return flight.planned.turn + 1 < flight.planned.turns; };
  return schedule_ && !next_ && waiting_.empty() && thinkers_.empty() && std::ranges::none_of(flights_, goes_on);
}

void Generator::collect(Batch& batch) {
  std::move(requests_.begin(), requests_.end(), std::back_inserter(batch.requests));
  std::move(events_.begin(), events_.end(), std::back_inserter(batch.events));
  requests_.clear();
  events_.clear();
  ledger_.move_into(batch.tokens);
  if (fatal_) throw RunError(*std::exchange(fatal_, std::nullopt));
}

void Generator::while_running(double time_s, std::function<void()> action) {
  transport_->at(time_s, [running = std::weak_ptr(running_), action = std::move(action)] {
    if (!running.expired()) action();
  });
}

void Generator::admit_arrivals() {
  int admitted = 0;
  do {
    if (!waiting_.empty() || !has_free_slot()) {
      requests_.push_back(record_of(*next_, workload_->spec));
      waiting_.push_back(*next_);
    } else {
      begin(*next_);
    }
    next_ = schedule_->next();
  } while (next_ && next_->due_s <= transport_->now_s() && ++admitted < sends_between_reads);
  if (next_) while_running(next_->due_s, [this] { admit_arrivals(); });
}

void Generator::fill_slot(double time_s) {
  if (!next_) return;
  next_->due_s = time_s + next_->think_s;
  if (next_->think_s > 0) {
    think({*next_});
  } else {
    begin(*next_);
  }
  next_ = schedule_->next();
}

bool Generator::has_free_slot() const {
  return !schedule_->slots() || std::ssize(flights_) + std::ssize(thinkers_) < *schedule_->slots();
}

void Generator::begin(const workload::PlannedRequest& planned) {
  send(planned, writer_.begin(content_of(*workload_, planned)));
}

void Generator::send(const workload::PlannedRequest& planned, History history) {
  net::HttpRequest http = writer_.write(history, planned.output_tokens);
  Request& request = requests_.emplace_back(record_of(planned, workload_->spec));
  request.sent_s = std::max(transport_->now_s(), planned.due_s);
  Flight& flight = flights_.emplace_back(*this, request);
  flight.place = std::prev(flights_.end());
  flight.level_running = running_;
  flight.planned = planned;
  if (planned.turn + 1 < planned.turns) {
    flight.history = std::move(history);
    flight.answer.keep_text();
  }
  flight.exchange = transport_->send(std::move(http), flight);
  if (!watching_) watch();
}

void Generator::send_waiting() {
  for (; !waiting_.empty() && has_free_slot(); waiting_.pop_front()) begin(waiting_.front());
}

std::optional<Generator::Thinker> Generator::next_turn(Flight& flight, double time_s) const {
  Request& request = flight.answer.request();
  if (request.outcome != Outcome::ok || flight.planned.turn + 1 >= flight.planned.turns) return std::nullopt;
  // The server's own counts, where it gives them, say how much of the context is left.
  workload::PlannedRequest served = flight.planned;
  if (request.input_tokens) served.input_tokens = *request.input_tokens;
  served.output_tokens = output_tokens(request);
  std::optional<workload::PlannedRequest> next = schedule_->following(served);
  // An answer may come to more tokens when it is sent back. The last one that was shows by how many.
  const int excess = std::max(0, served.input_tokens.value_or(0) - flight.planned.input_tokens.value_or(INT_MAX));
  const int room = workload_->spec.max_tokens.value_or(INT_MAX) - excess;
  if (next && next->input_tokens && *next->input_tokens + next->output_tokens > room) next.reset();
  request.outgrown = !next;
  if (!next || flight.level_running.expired()) return std::nullopt;
  next->due_s = std::max(next->due_s, time_s + next->think_s);
  writer_.add_turn(flight.history, flight.answer.text(), content_of(*workload_, *next));
  return Thinker{*next, std::move(flight.history)};
}

void Generator::think(Thinker thinker) {
  const auto place = thinkers_.insert(thinkers_.end(), std::move(thinker));
  while_running(place->next.due_s, [this, place] {
    Thinker woken = std::move(*place);
    thinkers_.erase(place);
    woken.next.turn == 0 ? begin(woken.next) : send(woken.next, std::move(woken.history));
  });
}

void Generator::land(Flight& flight, double time_s) {
  flight.answer.close();
  std::optional<Thinker> thinker = next_turn(flight, time_s);
  const bool frees_slot = !thinker && !flight.level_running.expired() && schedule_->closed_loop();
  // Where an answer's end lets the next request go, reading it late would add to that request's latency.
  if (flight.unhurried && (thinker || schedule_->slots())) ends_surprise_ = true;
  record(flight);
  const Request& request = requests_.back();
  const bool failed = request.outcome == Outcome::failed;
  if (failed) {
    if (!outage_) outage_ = Outage{.since_s = time_s};
    ++outage_->failures;
    outage_->last_error = request.error;
  } else {
    outage_.reset();
  }
  if (thinker) think(std::move(*thinker));
  send_waiting();
  if (frees_slot && !failed) fill_slot(time_s);
  if (frees_slot && failed) {
    const double due_s = time_s + pause_after_failure_s;
    while_running(due_s, [this, due_s] { fill_slot(due_s); });
  }
}

void Generator::record(Flight& flight) {
  transport_->cancel(flight.exchange);
  Request& request = requests_.emplace_back(std::move(flight.answer.request()));
  if (!request.error.empty()) request.error = endpoint_.quoted(request.error);
  last_token_s_ = std::max(last_token_s_, request.last_token_s.value_or(last_token_s_));
  if (request.outcome == Outcome::ok && request.asked_output_tokens == 0) last_token_s_ = *request.done_s;
  for (const Remark& remark :
       remarks_on(request, flight.answer.counted_each_chunk(), flight.answer.certainty(), *workload_)) {
    if (remarked_.emplace(request.level, remark.code).second) {
      events_.push_back({*request.done_s, request.level, remark.code, remark.message});
    }
  }
  flights_.erase(flight.place);
}

bool Generator::has_stalled(const Answer& answer, double now_s) const {
  const double quiet_s = now_s - answer.last_progress_s();
  if (workload_->stall_timeout_s) return quiet_s >= *workload_->stall_timeout_s;
  // A long wait for the first token is only a queue, so long as the server is writing other answers.
  const bool queued = answer.chunks() == 0 && now_s - last_token_s_ < default_stall_timeout_s;
  return quiet_s >= (queued ? default_queue_timeout_s : default_stall_timeout_s);
}

void Generator::watch() {
  watching_ = true;
  transport_->at(transport_->now_s() + watch_period_s, [this, alive = std::weak_ptr(alive_)] {
    if (alive.expired()) return;
    const double now_s = transport_->now_s();
    bool outlives_outage = false;
    for (auto next = flights_.begin(); next != flights_.end();) {
      Flight& flight = *next++;
      Answer& answer = flight.answer;
      if (answer.chunks() > 0) last_token_s_ = std::max(last_token_s_, answer.last_progress_s());
      const bool streams = answer.chunks() > 0 && now_s - answer.last_progress_s() < longest_outage_s;
      outlives_outage = outlives_outage || (outage_ && streams && *answer.request().sent_s <= outage_->since_s);
      if (!has_stalled(answer, now_s)) continue;
      answer.fail_as_stalled(now_s);
      land(flight, now_s);
    }
    if (running_ && outage_ && !outlives_outage && outage_->failures >= fewest_outage_failures &&
        now_s - outage_->since_s >= longest_outage_s) {
      give_up("server_lost", formatted("every request to {} has failed for {:.0f} s, the last with: {}",
                                       endpoint_.url.shown(), now_s - outage_->since_s, outage_->last_error));
    }
    watching_ = false;
    if (!flights_.empty()) watch();
  });
}

void Generator::give_up(const std::string& code, const std::string& message) {
  waiting_.clear();
  stop();
  abandon();
  events_.push_back({transport_->now_s(), level_, code, message, true});
  fatal_ = message;
}

std::unique_ptr<Load> make_load(net::Transport& transport, const Endpoint& endpoint, Workload workload) {
  return std::make_unique<Generator>(transport, endpoint, std::make_shared<Workload>(std::move(workload)),
                                     workload::Share{});
}

}  // namespace tokwatt::load
