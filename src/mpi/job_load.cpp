#include "mpi/job_load.hpp"

#include <algorithm>
#include <utility>

#include "base/format.hpp"
#include "load/combined_load.hpp"
#include "mpi/clock_offset.hpp"
#include "mpi/wire.hpp"

namespace tokwatt::mpi {
namespace {

constexpr double patience_s = 5;
constexpr double setup_patience_s = 120;
constexpr double longest_counted_pause_s = 0.1;

struct Rank {
  int number = 0;
  ClockOffset offset;
  Reply last;  ///< without its batch
  double asked_s = 0;
  bool awaited = false;

  [[nodiscard]] std::string name() const {
    return formatted("rank {}{}", number, last.host.empty() ? "" : " on " + printable(last.host));
  }
  /// Its wall clock at the run's time 0.
  [[nodiscard]] double zero_unix_s() const { return last.unix_s - (last.answered_s - offset.seconds()); }
};

template <typename Row>
void move_rows(std::vector<Row>& from, std::vector<Row>& to) {
  std::ranges::move(std::exchange(from, {}), std::back_inserter(to));
}

void move_batch(Batch& from, Batch& to) {
  move_rows(from.requests, to.requests);
  move_rows(from.tokens, to.tokens);
  move_rows(from.events, to.events);
}

class JobLoad final : public load::Load {
 public:
  JobLoad(World& world, Setup setup, const SteadyClock& clock) : world_(&world), clock_(clock) {
    for (int number = 0; number < world.size(); ++number) ranks_.push_back({.number = number});
    tell_all({.kind = Order::Kind::set_up, .setup = std::move(setup)}, setup_patience_s);
    for (std::size_t round = 0; round < ClockOffset::exchanges_kept; ++round) tell_all({.kind = Order::Kind::report});
    tell_all({.kind = Order::Kind::ready}, setup_patience_s);
    gathered_.events.push_back({.time_s = clock_.now_s(), .code = "ranks_joined", .message = roll_call()});
  }

  Traffic start(const workload::LevelLoad& order) override {
    level_ = order.level;
    tell_all({.kind = Order::Kind::start, .level = order});
    return ranks_.front().last.traffic;
  }

  void stop() override { tell_all({.kind = Order::Kind::stop}); }

  void abandon() override {
    tell_all({.kind = Order::Kind::abandon});
    level_.reset();
  }

  std::int64_t open_requests() override {
    std::int64_t open = 0;
    for (const Rank& rank : ranks_) open += rank.last.open_requests;
    return open;
  }

  bool exhausted() override {
    return std::ranges::all_of(ranks_, [](const Rank& rank) { return rank.last.exhausted; });
  }

  void collect(Batch& batch) override {
    tell_all({.kind = Order::Kind::report});
    move_batch(gathered_, batch);
    if (failure_) throw RunError(*std::exchange(failure_, std::nullopt));
  }

 private:
  void tell_all(Order order, double limit_s = patience_s) {
    const auto count = static_cast<int>(ranks_.size());
    for (int index = count - 1; index >= 0; --index) {
      Rank& rank = ranks_[index];
      order.share = {.index = index, .count = count};
      if (!order.setup) order.zero_s = rank.offset.seconds();
      rank.asked_s = clock_.now_s();
      rank.awaited = true;
      if (index > 0) world_->send(rank.number, encoded(order));
    }
    take(ranks_.front(), own_part_.obey(std::move(order)));
    await_replies(limit_s);
    for (const Rank& rank : ranks_) {
      if (rank.awaited) give_up_on(rank, limit_s);
    }
    std::erase_if(ranks_, [](const Rank& rank) { return rank.awaited; });
  }

  void await_replies(double limit_s) {
    for (double waited_s = 0; waited_s < limit_s;) {
      const double from_s = clock_.now_s();
      for (Rank& rank : ranks_) {
        const std::optional<std::string> message = rank.awaited ? world_->receive(rank.number) : std::nullopt;
        if (message) take(rank, decoded<Reply>(*message));
      }
      if (std::ranges::none_of(ranks_, &Rank::awaited)) return;
      std::this_thread::sleep_for(std::chrono::microseconds(50));
      // Time in which this rank itself stood still says nothing of the others.
      waited_s += std::min(clock_.now_s() - from_s, longest_counted_pause_s);
    }
  }

  void take(Rank& rank, Reply reply) {
    rank.offset.add(rank.asked_s, reply.heard_s, reply.answered_s, clock_.now_s());
    move_batch(reply.batch, gathered_);
    rank.last = std::move(reply);
    rank.awaited = false;
    if (rank.last.failure && !failure_) failure_ = formatted("{}: {}", rank.name(), *rank.last.failure);
  }

  void give_up_on(const Rank& rank, double limit_s) {
    world_->note_loss();
    world_->send(rank.number, encoded(Order{.kind = Order::Kind::leave}));  // should it wake
    gathered_.events.push_back(
        {.time_s = rank.asked_s,
         .level = level_,
         .code = "rank_lost",
         .message = formatted("The load lost {}, which was silent for {:g} s. {}The other ranks share later levels.",
                              rank.name(), limit_s, level_ ? "Its share of this level is missing. " : ""),
         .invalidates = level_.has_value()});
  }

  [[nodiscard]] std::string roll_call() const {
    double uncertainty_s = 0;
    std::vector<std::string> entries;
    for (const Rank& rank : ranks_) {
      uncertainty_s = std::max(uncertainty_s, rank.offset.uncertainty_s());
      entries.push_back(formatted("{} {:+.2f} ms", rank.name(), 1e3 * (rank.zero_unix_s() - ranks_[0].zero_unix_s())));
    }
    return formatted("{} ranks sent the load, on clocks aligned to within {:.3g} ms. Their wall clocks: {}.",
                     ranks_.size(), 1e3 * uncertainty_s, joined(entries, ", "));
  }

  World* world_;
  SteadyClock clock_;
  Member own_part_;
  std::vector<Rank> ranks_;  ///< those that still answer, rank 0 first
  std::optional<int> level_;
  Batch gathered_;
  std::optional<std::string> failure_;
};

}  // namespace

std::unique_ptr<load::Load> make_job_load(World& world, Setup setup, const SteadyClock& clock) {
  std::vector<std::unique_ptr<load::Load>> parts;
  parts.push_back(std::make_unique<JobLoad>(world, std::move(setup), clock));
  // That tells a remark once however many ranks make it, and stops them all when one cannot go on.
  return load::combined(std::move(parts));
}

}  // namespace tokwatt::mpi
