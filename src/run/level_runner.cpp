#include "run/level_runner.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/gate_timeout.hpp"
#include "analysis/result.hpp"
#include "base/format.hpp"

namespace tokwatt::run {
namespace {

constexpr double tick_s = 0.25;
constexpr double notice_s = 0.25;  // for the generators, before a level's first request
constexpr double drain_grace_s = 15;
constexpr double longest_drain_s = 600;
constexpr double longest_finite_level_s = 366 * 86400;  // its window until it ends, which analysis clips to the data

/// Phases begin on the edge of a token bin, so that no bin has to be shared out between two of them.
double next_bin_edge(double time_s) { return std::ceil(time_s / token_bin_s - 1e-6) * token_bin_s; }

std::vector<Span> consecutive_windows(double from_s, double window_s, int count) {
  std::vector<Span> windows(count);
  for (int index = 0; index < count; ++index) {
    windows[index] = {from_s + index * window_s, from_s + (index + 1) * window_s};
  }
  return windows;
}

template <typename Row>
void move_rows(std::vector<Row>& from, std::vector<Row>& to) {
  std::ranges::move(from, std::back_inserter(to));
}

}  // namespace

LevelRunner::LevelRunner(Instruments instruments, recording::RunWriter& writer, Observer observer, int segment,
                         double idle_s)
    : instruments_(instruments),
      writer_(&writer),
      observer_(std::move(observer)),
      segment_(segment),
      idle_s_(idle_s),
      watch_(instruments.meter.devices()),
      saved_s_(instruments.clock.now_s()) {}

Level LevelRunner::measure(const LevelSpec& plan, int index) {
  level_.reset();
  try {
    try {
      go_through_phases(plan, index);
      return *level_;
    } catch (const Interrupted&) {
      close_interrupted(plan);
      throw;
    }
  } catch (const RunError& error) {
    close_after(error);
    throw;
  }
}

void LevelRunner::go_through_phases(const LevelSpec& plan, int index) {
  if (plan.arm != Arm::warm) cool_down(plan.warmup.gate);
  const bool follows_load = baseline_taken_ && plan.arm == Arm::warm;
  workload::LevelLoad order = plan.load;
  order.level = index;
  order.start_s = follows_load ? next_bin_edge(now_s() + notice_s) : take_baseline();
  watch_ = LevelWatch(instruments_.meter.devices());
  level_ = Level{.index = index,
                 .step = order.step,
                 .segment = segment_,
                 .traffic = instruments_.load.start(order),
                 .arm = !follows_load && plan.arm == Arm::warm ? Arm::cold : plan.arm,
                 .label = plan.label,
                 .idle = baseline_,
                 .start_s = order.start_s,
                 .gate = plan.warmup.gate.kind};
  if (plan.precision) level_->precision = plan.precision->half_width;
  writer_->put(*level_);

  if (plan.warmup.fixed_s && !plan.precision) watch_.stop_keeping();
  warm_up(plan.warmup, build_up(plan));
  if (!plan.precision) watch_.stop_keeping();
  const double from_s = level_->start_s + level_->warmup->seconds + plan.ramp_s;
  const Ending ending = plan.finite()    ? use_up_requests(plan.windows, from_s)
                        : plan.precision ? reach_precision(*plan.precision, from_s)
                                         : fill_windows(plan, from_s);
  stop_traffic();
  if (!drain(plan.drain_s)) throw Interrupted();
  close_level(ending);
}

void LevelRunner::cool_down(const analysis::GateRules& rules) {
  // An idle die has cooled when it passes the gate that a loaded one passes when it is warm, with half the range.
  analysis::GateRules cooled = rules;
  cooled.temperature_range_c /= 2;
  cooled.kind = GateKind::published;
  const Level resting{.start_s = now_s()};
  const double timeout_s = resting.start_s + rules.timeout_s;
  watch_ = LevelWatch(instruments_.meter.devices());
  const auto read_now = [&] { return read_gate(watch_.data(resting, now_s()), cooled); };
  for (analysis::GateReading gate = read_now(); !gate.open(); gate = read_now()) {
    if (now_s() >= timeout_s) {
      unsaved_.events.push_back(
          {.time_s = now_s(),
           .code = "cooldown_timed_out",
           .message = formatted("The GPU had not cooled after {:g} s: {}.", rules.timeout_s, gate.waiting_for())});
      return;
    }
    wait({.phase = Phase::cooling, .detail = gate.waiting_for(), .latest_end_s = timeout_s}, now_s() + 1);
  }
}

double LevelRunner::take_baseline() {
  const double from_s = now_s();
  const double traffic_s = std::max(0.0, next_bin_edge(from_s + idle_s_ + notice_s));
  wait({.phase = Phase::idle}, traffic_s - notice_s);
  // A GPU's power reading is a one-second average, which at first still holds the requests that checked the server.
  if (idle_s_ > 0) baseline_ = Span{traffic_s - idle_s_ + std::min(1.0, idle_s_ / 4), traffic_s};
  baseline_taken_ = true;
  return traffic_s;
}

double LevelRunner::build_up(const LevelSpec& plan) {
  // These have a set length, so analysis judges what they reached.
  if (!level_->traffic.conversations || plan.finite() || plan.warmup.projected) return 0;
  const BuildUpWatch& pace = watch_.build_up;
  const auto timeout_s = [&] { return pace.unhindered_s(*level_) + plan.warmup.gate.timeout_s; };
  while (!level_->built_up_s && now_s() < timeout_s() && !pace.hopeless(*level_)) {
    wait({.phase = Phase::warmup,
          .detail = "conversations are building up",
          .latest_end_s = pace.expected_s(*level_).value_or(timeout_s())},
         now_s() + tick_s);
  }
  writer_->put(*level_);
  if (!level_->built_up_s)
    observer_.alert("THE CONVERSATIONS DID NOT BUILD UP, as their turns take ever longer. Measuring goes on.");
  return level_->built_up_s.value_or(next_bin_edge(now_s())) - level_->start_s;
}

void LevelRunner::note_build_up() {
  if (!level_ || !level_->traffic.conversations || level_->built_up_s || level_->stop_s) return;
  if (watch_.build_up.expected_s(*level_).value_or(HUGE_VAL) <= now_s()) level_->built_up_s = next_bin_edge(now_s());
}

void LevelRunner::warm_up(const WarmupSpec& plan, double after_s) {
  if (plan.fixed_s) {
    const double seconds = plan.seconds_for(level_->arm);
    if (seconds > 0)
      wait({.phase = Phase::warmup, .detail = plan.projected ? "quick" : "fixed"}, level_->start_s + after_s + seconds);
    level_->warmup = Warmup{seconds > 0 ? WarmupOutcome::fixed : WarmupOutcome::none, after_s + seconds};
    if (plan.projected) level_->warmup->outcome = WarmupOutcome::projected;
    return;
  }
  analysis::GateRules rules = plan.gate;
  // The gate cannot open on load that never built up, so there is nothing to wait for.
  const bool unbuilt = level_->traffic.conversations && !level_->built_up_s && after_s > 0;
  rules.timeout_s = after_s + (unbuilt ? 0 : rules.timeout_s);
  const double timeout_s = level_->start_s + rules.timeout_s;
  analysis::GateReading gate = read_gate(watch_.data(*level_, now_s()), rules);
  while (!gate.open() && now_s() < timeout_s) {
    wait({.phase = Phase::warmup, .detail = gate.waiting_for(), .latest_end_s = timeout_s}, now_s() + 1);
    gate = read_gate(watch_.data(*level_, now_s()), rules);
  }
  level_->warmup = gate.open() ? Warmup{WarmupOutcome::converged, *gate.opened_s}
                               : Warmup{WarmupOutcome::timed_out, rules.timeout_s};
  if (gate.open()) return;
  const analysis::ShutGate shut = explain_shut_gate(watch_.data(*level_, now_s()), rules, gate);
  observer_.alert(formatted("THE WARM-UP GATE TIMED OUT after {:g} s ({}). Measuring goes on; the level is not valid.",
                            rules.timeout_s, shut.cause));
}

Ending LevelRunner::fill_windows(const LevelSpec& plan, double from_s) {
  level_->windows = consecutive_windows(from_s, plan.window_s, plan.windows);
  writer_->put(*level_);
  wait({.phase = Phase::ramp}, from_s);
  for (int index = 0; index < plan.windows; ++index) {
    wait({.phase = Phase::window, .window = index + 1, .windows = plan.windows}, level_->windows[index].to_s);
  }
  return Ending::windows;
}

Ending LevelRunner::reach_precision(const analysis::PrecisionRules& rules, double from_s) {
  const double ceiling_s = from_s + rules.ceiling_s;
  level_->windows = {{from_s, ceiling_s}};
  writer_->put(*level_);
  wait({.phase = Phase::ramp}, from_s);
  analysis::PrecisionReading reading;
  Span so_far{from_s, from_s};
  while (!reading.ending) {
    so_far.to_s = from_s + next_look_s(so_far.seconds(), rules);
    Progress progress{.phase = Phase::window, .latest_end_s = ceiling_s};
    if (reading.half_width) {
      progress.detail = formatted("+-{:.3g}%, wanted {:g}%", 100 * *reading.half_width, 100 * rules.half_width);
    }
    wait(progress, so_far.to_s + tick_s);  // so that a reading beyond the span's end has come
    reading = read_precision(watch_.data(*level_, now_s()), so_far, rules);
    if (so_far.to_s >= ceiling_s) reading.ending = reading.ending.value_or(Ending::ceiling);
  }
  level_->windows = {so_far};
  return *reading.ending;
}

Ending LevelRunner::use_up_requests(int windows, double from_s) {
  level_->windows = {{from_s, from_s + longest_finite_level_s}};
  writer_->put(*level_);
  while (!instruments_.load.exhausted() || instruments_.load.open_requests() > 0) {
    tick({.phase = now_s() < from_s ? Phase::ramp : Phase::window}, now_s() + tick_s);
    if (observer_.interrupts() > 0) throw Interrupted();
  }
  collect();
  const double to_s = next_bin_edge(watch_.last_done_s.value_or(from_s) + 1e-6);
  level_->windows = consecutive_windows(from_s, (to_s - from_s) / windows, to_s > from_s ? windows : 0);
  wait({.phase = Phase::drain}, to_s);
  return Ending::requests;
}

void LevelRunner::stop_traffic() {
  instruments_.load.stop();
  level_->stop_s = now_s();
  std::erase_if(level_->windows, [&](const Span& window) { return window.from_s >= *level_->stop_s; });
  if (!level_->windows.empty()) level_->windows.back().to_s = std::min(level_->windows.back().to_s, *level_->stop_s);
  writer_->put(*level_);
}

bool LevelRunner::drain(std::optional<double> limit_s) {
  const auto deadline_s = [&] {
    if (limit_s) return *level_->stop_s + *limit_s;
    // A queue takes about as long to empty as its requests have been taking. Until one has ended, tokens show life.
    const double expected_s = watch_.longest_request_s ? *level_->stop_s + 2 * *watch_.longest_request_s
                                                       : std::max(level_->stop_s, watch_.last_token_s).value_or(0);
    return std::min(expected_s + drain_grace_s, *level_->stop_s + longest_drain_s);
  };
  do {
    tick({.phase = Phase::drain, .latest_end_s = deadline_s()}, now_s() + tick_s);
  } while (instruments_.load.open_requests() > 0 && now_s() < deadline_s() && observer_.interrupts() < 2);
  const bool given_up = instruments_.load.open_requests() > 0 && observer_.interrupts() >= 2;
  instruments_.load.abandon();
  collect();
  return !given_up;
}

void LevelRunner::close_level(Ending ending) {
  save();
  level_->ending = ending;
  level_->drained_s = now_s();
  writer_->put(*level_);
}

void LevelRunner::close_interrupted(const LevelSpec& plan) {
  unsaved_.events.push_back({.time_s = now_s(), .code = "interrupted", .message = "The run was interrupted."});
  if (!level_) return save();
  if (!level_->stop_s) {
    observer_.alert("Interrupted: waiting for the open requests. Interrupt again to give them up.");
    stop_traffic();
    drain(plan.drain_s);
  }
  close_level(Ending::interrupted);
}

void LevelRunner::close_after(const std::exception& error) {
  unsaved_.events.push_back({.time_s = now_s(), .code = "run_error", .message = error.what()});
  try {
    if (!level_) return save();
    instruments_.load.stop();
    instruments_.load.abandon();
    if (!level_->stop_s) stop_traffic();
    close_level(Ending::error);
  } catch (const RunError& second) {
    // On a full disk, the run stays as its last save left it.
    if (std::string_view(second.what()) != error.what()) observer_.alert(second.what());
  }
}

void LevelRunner::wait(Progress progress, double until_s) {
  if (!progress.latest_end_s) progress.end_s = until_s;
  while (true) {
    if (observer_.interrupts() > 0) throw Interrupted();
    if (now_s() >= until_s) return;
    tick(progress, std::min(until_s, now_s() + tick_s));
  }
}

void LevelRunner::tick(Progress progress, double until_s) {
  instruments_.clock.sleep_until(until_s);
  collect();
  note_build_up();
  if (now_s() >= saved_s_ + instruments_.save_every_s) save();
  progress.time_s = now_s();
  if (level_) progress.level = analysis::level_name(*level_);
  progress.power_w = watch_.power_w();
  progress.temperature_c = watch_.temperature_c();
  progress.open_requests = instruments_.load.open_requests();
  progress.failed_requests = level_ ? watch_.failed_requests : 0;
  observer_.show(progress);
}

void LevelRunner::collect() {
  Batch batch;
  std::exception_ptr failure;
  // When one of the two fails, what the other has gathered is still kept.
  const auto gather = [&](auto& source) {
    try {
      source.collect(batch);
    } catch (const RunError&) {
      failure = std::current_exception();
    }
  };
  gather(instruments_.load);
  gather(instruments_.meter);
  watch_.take(batch);
  move_rows(batch.samples, unsaved_.samples);
  move_rows(batch.processes, unsaved_.processes);
  move_rows(batch.requests, unsaved_.requests);
  move_rows(batch.tokens, unsaved_.tokens);
  move_rows(batch.metrics, unsaved_.metrics);
  move_rows(batch.events, unsaved_.events);
  if (failure) std::rethrow_exception(failure);
}

void LevelRunner::save() {
  writer_->append(unsaved_);
  unsaved_ = {};
  saved_s_ = now_s();
}

}  // namespace tokwatt::run
