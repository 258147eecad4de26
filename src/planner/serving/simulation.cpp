#include "planner/serving/simulation.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tokwatt::planner {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();

double ratio_or_zero(double sum, double count) { return count > 0 ? sum / count : 0; }

/// Sums over the measured stretch, and over the requests that were sent in it.
struct Tally {
  double seconds = 0;
  double busy_s = 0;
  double step_count = 0;
  double joules = 0;
  double running_s = 0;
  double blocked_s = 0;
  std::array<double, 4> awaited_s{};
  double decode_weight = 0;  ///< a step counts once for each request in it
  double decodes = 0;
  StepCost steps;
  double plain_weight = 0;
  double plain_s = 0;

  double input_tokens = 0;
  double cached_tokens = 0;
  double think_s = 0;
  double preemptions = 0;
  double found_busy = 0;
  double frontend_s = 0;
  double first_turns = 0;
  double first_ttft_s = 0;
  double opening_ttft_s = 0;

  void add(const Stride& stride, double slowdown) {
    seconds += stride.seconds;
    busy_s += stride.seconds;
    joules += stride.steps * slowdown * stride.cost.joules;
    running_s += stride.seconds * stride.running;
    blocked_s += stride.seconds * stride.blocked;
    awaited_s[static_cast<std::size_t>(stride.awaited)] += stride.seconds * stride.blocked;
    // Answers of one token never decode, and their steps must still count.
    const double weight = stride.steps * std::max(stride.work.decodes, 1e-6);
    decode_weight += weight;
    decodes += weight * stride.work.decodes;
    steps.add(stride.cost, (weight + stride.steps * stride.stalled) * slowdown);
    step_count += stride.steps;
    if (stride.work.prefill_tokens > 0) return;
    plain_weight += weight;
    plain_s += weight * slowdown * stride.cost.seconds;
  }
};

class Clients {
 public:
  Clients(const Replica& replica, const Script& script, const Offer& offer)
      : replica_(&replica),
        script_(&script),
        offer_(&offer),
        scheduler_(replica, script, offer.slowdown, offer.backlogged) {
    result_.requests.reserve(offer.measured);
    if (!script.traced) remember_prefixes();
    open_midway();
    if (offer.rate) {
      // The conversations that start while it is measured do so at exactly the rate.
      const auto from = static_cast<std::int64_t>(offer.warm_up / script.mean_turns);
      const auto count = std::max<std::int64_t>(static_cast<std::int64_t>(offer.measured / script.mean_turns), 1);
      const double span = script.start_of(from + count) - script.start_of(from);
      gap_s_ = (span > 0 ? static_cast<double>(count) / span : 1) / *offer.rate;
      expect_start();
    }
    while (!offer.rate && open_count() < offer.clients) start(0);
  }

  Simulation run() {
    while (std::ssize(result_.requests) < offer_->measured && !result_.means.overloaded) {
      if (scheduler_.idle()) {
        const double idle_s = std::max(arrivals_.top().time_s - scheduler_.now_s(), 0.0);
        if (measuring()) tally_.seconds += idle_s;
        scheduler_.sleep_until(arrivals_.top().time_s);
        streamed_ = 0;
      }
      while (!arrivals_.empty() && arrivals_.top().time_s <= scheduler_.now_s()) arrive();
      if (!scheduler_.idle()) advance();
    }
    summarise();
    return std::move(result_);
  }

 private:
  struct Open {
    const Script::Turn* turn = nullptr;
    double due_s = 0;
    int serial = -1;  ///< of its request, in order of arrival
  };

  struct Arrival {
    double time_s;
    std::int64_t order;
    int conversation;  ///< -1 for the next that an open loop starts

    bool operator<(const Arrival& other) const {
      return time_s != other.time_s ? time_s > other.time_s : order > other.order;
    }
  };

  [[nodiscard]] int open_count() const { return static_cast<int>(open_.size() - free_.size()); }
  [[nodiscard]] bool is_measured(int serial) const {
    return serial >= offer_->warm_up && serial < offer_->warm_up + offer_->measured;
  }
  [[nodiscard]] bool measuring() const { return is_measured(arrived_ - 1); }
  [[nodiscard]] bool is_first(const Script::Turn& turn) const {
    return &turn == &script_->turns[script_->conversations[turn.conversation].first_turn];
  }
  [[nodiscard]] const Script::Turn& first_turn_of(std::int64_t conversation) const {
    return script_->turns[script_->conversations[conversation % std::ssize(script_->conversations)].first_turn];
  }

  int open(const Script::Turn& turn) {
    if (free_.empty()) {
      free_.push_back(static_cast<int>(open_.size()));
      open_.emplace_back();
    }
    const int conversation = free_.back();
    free_.pop_back();
    open_[conversation] = {.turn = &turn};
    return conversation;
  }

  /// A server in steady service has met its shared prefixes, and has been filled by what came with them.
  void remember_prefixes() {
    if (script_->texts.empty() || !replica_->prefix_caching) return;
    const auto room = static_cast<std::int64_t>(replica_->footprint.pool_bytes /
                                                replica_->footprint.bytes(std::max(script_->new_tokens, 1.0)));
    const std::int64_t count = std::ssize(script_->conversations);
    const std::int64_t enough = std::min<std::int64_t>({count, 2 * room + 1, 20L * script_->distinct_texts});
    for (std::int64_t conversation = count - enough; conversation < count; ++conversation) {
      const Script::Turn& turn = first_turn_of(conversation);
      scheduler_.remember(0, turn, turn.input_tokens + turn.output_tokens);
      scheduler_.forget(0);
    }
  }

  /// They are spread over their turns. Those that are thinking come back in the order in which they were answered.
  void open_midway() {
    constexpr std::size_t prime_stride = 100'003;  // which goes evenly over the turns of any count
    std::size_t place = 0;
    const auto next_turn = [&] { return &script_->turns[place = (place + prime_stride) % script_->turns.size()]; };
    const int thinking = offer_->open - offer_->answering;
    for (int index = 0; index < offer_->open; ++index) {
      const Script::Turn* turn = next_turn();
      for (std::size_t tries = script_->turns.size(); index < thinking && is_first(*turn) && tries > 0; --tries)
        turn = next_turn();
      const int conversation = open(*turn);
      if (index >= thinking && scheduler_.resume(conversation, *turn, (offer_->open - index - 0.5) / offer_->answering))
        continue;
      if (!is_first(*turn)) scheduler_.remember(conversation, *turn, turn[-1].input_tokens + turn[-1].output_tokens);
      const double wait_s = index < thinking ? turn->think_s * offer_->think_factor * (index + 0.5) / thinking : 0;
      send(conversation, wait_s, wait_s);
    }
  }

  [[nodiscard]] double frontend_s(const Script::Turn& turn) const {
    if (offer_->backlogged) return 0;
    const StepModel& engine = replica_->engine;
    const double streaming_s = streamed_ > 0 ? engine.streaming_wait_s(streamed_, recent_step_s_) : 0;
    return offer_->slowdown * (engine.frontend_s(turn.input_tokens) + streaming_s);
  }

  void send(int conversation, double due_s, double sent_s) {
    open_[conversation].due_s = due_s;
    arrivals_.push({sent_s + frontend_s(*open_[conversation].turn), sent_++, conversation});
  }

  void start(double due_s) { send(open(first_turn_of(started_++)), due_s, scheduler_.now_s()); }

  void expect_start() {
    const double due_s = script_->start_of(expected_) * gap_s_;
    last_start_s_ = std::max(last_start_s_, due_s + frontend_s(first_turn_of(expected_)));
    arrivals_.push({last_start_s_, sent_++, -1});
  }

  void arrive() {
    Arrival arrival = arrivals_.top();
    arrivals_.pop();
    if (arrival.conversation < 0) {
      const double due_s = script_->start_of(expected_++) * gap_s_;
      expect_start();
      // One that the cap holds back is started when another ends.
      if (offer_->clients > 0 && open_count() >= offer_->clients) return;
      arrival.conversation = open(first_turn_of(started_++));
      open_[arrival.conversation].due_s = due_s;
    }
    Open& conversation = open_[arrival.conversation];
    conversation.serial = arrived_++;
    if (is_measured(conversation.serial)) {
      tally_.found_busy += scheduler_.idle() ? 0 : 1;
      tally_.frontend_s +=
          offer_->rate && offer_->clients > 0 ? frontend_s(*conversation.turn) : arrival.time_s - conversation.due_s;
    }
    scheduler_.receive(arrival.conversation, *conversation.turn, arrival.time_s);
  }

  void advance() {
    const Stride& stride = scheduler_.advance(arrivals_.empty() ? never : arrivals_.top().time_s);
    if (measuring()) tally_.add(stride, offer_->slowdown);
    if (offer_->observer) {
      const bool opening = opening_answered_ < offer_->clients && !offer_->rate && offer_->open == 0;
      offer_->observer(stride, measuring() ? Stretch::measured : opening ? Stretch::opening : Stretch::other);
    }
    // An API server's backlog follows its load over some steps.
    constexpr double remembered_steps = 16;
    const double weight = recent_step_s_ > 0 ? stride.steps / (stride.steps + remembered_steps) : 1;
    recent_step_s_ += weight * (stride.cost.seconds - recent_step_s_);
    streamed_ = std::min<double>(streamed_ + weight * (stride.work.decodes - streamed_), scheduler_.decodes());
    for (const int conversation : scheduler_.finished()) finish(conversation);
    const std::int64_t held_back = offer_->rate ? expected_ - started_ : 0;
    result_.means.overloaded = offer_->most_waiting && scheduler_.waiting() + held_back > *offer_->most_waiting;
  }

  void finish(int index) {
    Open& conversation = open_[index];
    const double now_s = scheduler_.now_s();
    record(conversation, scheduler_.job(index));
    const Script::Turn* next = conversation.turn + 1;
    if (next != script_->turns.data() + script_->conversations[conversation.turn->conversation].end_turn) {
      conversation.turn = next;
      const double due_s = now_s + next->think_s * offer_->think_factor;
      return send(index, due_s, due_s);
    }
    scheduler_.forget(index);
    free_.push_back(index);
    if (!offer_->rate) {
      start(now_s);
    } else if (started_ < expected_) {
      start(script_->start_of(started_) * gap_s_);
    }
  }

  void record(const Open& conversation, const Scheduler::Job& job) {
    const Script::Turn& turn = *conversation.turn;
    const double ttft_s = job.first_token_s - conversation.due_s;
    if (conversation.serial >= 0 && conversation.serial < offer_->clients) {
      tally_.opening_ttft_s += ttft_s;
      ++opening_answered_;
    }
    if (!is_measured(conversation.serial)) return;
    result_.requests.push_back({ttft_s, scheduler_.now_s() - conversation.due_s, turn.output_tokens});
    tally_.input_tokens += turn.input_tokens;
    tally_.cached_tokens += job.cached_tokens;
    tally_.think_s += turn.think_s * offer_->think_factor;
    tally_.preemptions += job.preemptions;
    if (!is_first(turn)) return;
    ++tally_.first_turns;
    tally_.first_ttft_s += ttft_s;
  }

  void summarise() {
    Serving& means = result_.means;
    const auto count = static_cast<double>(result_.requests.size());
    if (means.overloaded) return;
    double output_tokens = 0;
    for (const Timing& request : result_.requests) {
      means.ttft_s += request.ttft_s / count;
      means.e2e_s += request.e2e_s / count;
      output_tokens += request.output_tokens / count;
    }
    means.steady_ttft_s = means.ttft_s;
    means.mean_step.add(tally_.steps, ratio_or_zero(1, tally_.decode_weight));
    means.decodes = script_->output_tokens > 1 && output_tokens > 1 + 0.5 / count;
    means.tpot_s = means.decodes ? (means.e2e_s - means.ttft_s) / (output_tokens - 1) : means.mean_step.seconds;
    means.batch = std::max(ratio_or_zero(tally_.decodes, tally_.decode_weight), 1.0);
    means.decode_step_s = tally_.plain_weight > 0 ? tally_.plain_s / tally_.plain_weight : means.mean_step.seconds;

    // Little's law, which does not mind where in a wave of requests the measuring ended.
    const double cycle_s = means.e2e_s + tally_.think_s / count;
    means.requests_per_s = offer_->rate ? *offer_->rate * script_->mean_turns
                                        : offer_->clients / cycle_s * output_tokens / script_->output_tokens;
    if (offer_->backlogged && tally_.think_s > 0 && tally_.blocked_s > tally_.seconds) {
      // With a standing queue there are no waves, and its slow drift would mislead that law.
      const double tokens = tally_.decode_weight * replica_->engine.tokens_per_step() + count;
      means.requests_per_s = tokens / tally_.seconds / script_->output_tokens;
    }
    means.output_tokens_per_s = means.requests_per_s * script_->output_tokens;
    means.conversations = offer_->rate ? means.requests_per_s * cycle_s : offer_->clients;
    means.running = ratio_or_zero(tally_.running_s, tally_.seconds);
    means.waiting = ratio_or_zero(tally_.blocked_s, tally_.seconds);
    means.cached_share = tally_.cached_tokens / tally_.input_tokens;
    means.preemptions_per_request = tally_.preemptions / count;
    if (tally_.first_turns > 0) means.first_ttft_s = tally_.first_ttft_s / tally_.first_turns;
    if (tally_.first_turns < count)
      means.later_ttft_s = (means.ttft_s * count - tally_.first_ttft_s) / (count - tally_.first_turns);
    means.idle_power_w = replica_->engine.idle_power_w();
    if (means.idle_power_w)
      means.power_w =
          *means.idle_power_w + ratio_or_zero(tally_.joules - *means.idle_power_w * tally_.busy_s, tally_.seconds);

    result_.opening_ttft_s = ratio_or_zero(tally_.opening_ttft_s, opening_answered_);
    result_.frontend_s = tally_.frontend_s / count;
    result_.streamed = ratio_or_zero(tally_.decode_weight, tally_.step_count);
    result_.found_busy_share = tally_.found_busy / count;
    const auto& awaited_s = tally_.awaited_s;
    result_.awaited = static_cast<Awaited>(std::max_element(awaited_s.begin(), awaited_s.end()) - awaited_s.begin());
  }

  const Replica* replica_;
  const Script* script_;
  const Offer* offer_;
  Scheduler scheduler_;
  std::vector<Open> open_;
  std::vector<int> free_;
  std::priority_queue<Arrival> arrivals_;
  std::int64_t sent_ = 0;
  std::int64_t started_ = 0;
  std::int64_t expected_ = 0;  ///< the conversations that an open loop has had due
  int arrived_ = 0;
  int opening_answered_ = 0;
  double gap_s_ = 0;
  double last_start_s_ = 0;
  double streamed_ = 0;  ///< answers that the API server has lately been streaming
  double recent_step_s_ = 0;
  Tally tally_;
  Simulation result_;
};

}  // namespace

Simulation simulate(const Replica& replica, const Script& script, const Offer& offer) {
  return Clients(replica, script, offer).run();
}

}  // namespace tokwatt::planner
