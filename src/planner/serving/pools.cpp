#include "planner/serving/pools.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tokwatt::planner {
namespace {

/// Makes every first token later.
void delay_answers(Simulation& simulation, double seconds) {
  Serving& means = simulation.means;
  for (double* latency_s : {&means.ttft_s, &means.steady_ttft_s, &means.e2e_s}) *latency_s += seconds;
  for (std::optional<double>* latency_s : {&means.first_ttft_s, &means.later_ttft_s}) {
    if (*latency_s) **latency_s += seconds;
  }
  for (Timing& request : simulation.requests) {
    request.ttft_s += seconds;
    request.e2e_s += seconds;
  }
}

void mark_overloaded(Simulation& simulation) {
  Serving& means = simulation.means;
  means.ttft_s = means.steady_ttft_s = means.e2e_s = 0;
  means.first_ttft_s = means.later_ttft_s = std::nullopt;
  means.overloaded = true;
  simulation.requests.clear();
}

std::optional<double> sum_if_known(std::optional<double> first, std::optional<double> second) {
  return first && second ? std::optional(*first + *second) : std::nullopt;
}

Simulation pool_at_rate(const PoolsModel::Workers& pool, double rate, double slowdown) {
  Simulation simulation = pool.worker.at_rate(rate / pool.count, slowdown);
  multiply_totals(simulation.means, pool.count);
  return simulation;
}

}  // namespace

PoolsModel::PoolsModel(Workers prefill, Workers decode, catalog::Hardware node)
    : prefill_(std::move(prefill)), decode_(std::move(decode)) {
  pools_.prefill = {prefill_.worker.deployment(), prefill_.count};
  pools_.decode = {decode_.worker.deployment(), decode_.count};
  pools_.node = std::move(node);
  const double cached_share = decode_.worker.model().capacity().backlogged.means.cached_share;
  transfer_ = kv_transfer(pools_, decode_.worker.constants(), script().input_tokens, cached_share);
}

double PoolsModel::max_rate(PoolStage stage) const {
  if (stage == PoolStage::kv_transfer) return transfer_.max_per_s / script().mean_turns;
  const Workers& pool = stage == PoolStage::prefill ? prefill_ : decode_;
  return pool.count * pool.worker.capacity();
}

PoolStage PoolsModel::narrowest() const {
  return std::min({PoolStage::prefill, PoolStage::kv_transfer, PoolStage::decode},
                  [&](PoolStage first, PoolStage second) { return max_rate(first) < max_rate(second); });
}

PoolsSimulation PoolsModel::in_series(const Simulation& prefill, const Simulation& decode) const {
  const Serving& first = prefill.means;
  PoolsSimulation result{decode, first, decode.means, transfer_.seconds_at(decode.means.requests_per_s)};
  Simulation& whole = result.whole;
  Serving& means = whole.means;
  means.power_w = sum_if_known(first.power_w, means.power_w);
  means.idle_power_w = sum_if_known(first.idle_power_w, means.idle_power_w);
  means.running += first.running;
  means.waiting += first.waiting;
  means.cached_share = first.cached_share;
  if (first.overloaded || means.overloaded) {
    mark_overloaded(whole);
    return result;
  }
  delay_answers(whole, result.transfer_s);
  for (double* latency_s : {&means.ttft_s, &means.steady_ttft_s, &means.e2e_s}) *latency_s += first.ttft_s;
  means.first_ttft_s = sum_if_known(first.first_ttft_s, means.first_ttft_s);
  means.later_ttft_s = sum_if_known(first.later_ttft_s, means.later_ttft_s);
  means.conversations += means.requests_per_s * (first.ttft_s + result.transfer_s);
  // A router mixes the workers' requests, so the waits in the two pools are paired as if at random.
  constexpr std::size_t prime_stride = 100'003;
  std::size_t place = 0;
  for (Timing& request : whole.requests) {
    const double read_s = prefill.requests[place = (place + prime_stride) % prefill.requests.size()].ttft_s;
    request.ttft_s += read_s;
    request.e2e_s += read_s;
  }
  return result;
}

PoolsSimulation PoolsModel::at_rate(double rate, double slowdown) const {
  const auto served = [&](const Simulation& pool) { return pool.means.requests_per_s / script().mean_turns; };
  // What one stage cannot serve never reaches the next, and holds up the one before.
  double passing = std::min(rate, max_rate(PoolStage::kv_transfer));
  Simulation prefill = pool_at_rate(prefill_, passing, slowdown);
  if (prefill.means.overloaded) passing = std::min(passing, served(prefill));
  const Simulation decode = pool_at_rate(decode_, passing, slowdown);
  if (decode.means.overloaded && served(decode) < passing) prefill = pool_at_rate(prefill_, served(decode), slowdown);
  PoolsSimulation result = in_series(prefill, decode);
  if (passing < rate) mark_overloaded(result.whole);
  return result;
}

std::optional<PoolsSimulation> PoolsModel::led_by_prefill(double clients, double slowdown,
                                                          const PoolsSimulation& near) const {
  // A prefill worker's script counts the answers as thinking, but for each conversation's last, and nothing of the way.
  const Serving& decoding = near.decode;
  const double unseen_s = near.transfer_s + decoding.ttft_s + (decoding.e2e_s - decoding.ttft_s) / script().mean_turns;
  Simulation prefill =
      prefill_.worker.with_clients((clients - decoding.requests_per_s * unseen_s) / prefill_.count, slowdown);
  multiply_totals(prefill.means, prefill_.count);
  const double rate = prefill.means.requests_per_s / script().mean_turns;
  PoolsSimulation result = in_series(prefill, pool_at_rate(decode_, rate, slowdown));
  if (result.whole.means.overloaded || rate >= max_rate(PoolStage::kv_transfer)) return std::nullopt;
  result.whole.means.conversations = clients;
  return result;
}

PoolsSimulation PoolsModel::with_clients(double clients, double slowdown) const {
  // The clients that are decoding or thinking set the rate, and the rate sets how many more wait for their prompts.
  const auto with_decoding = [&](double decoding) {
    Simulation decode = decode_.worker.with_clients(decoding / decode_.count, slowdown);
    multiply_totals(decode.means, decode_.count);
    decode.means.conversations = decoding;
    const double rate = decode.means.requests_per_s / script().mean_turns;
    PoolsSimulation result = in_series(pool_at_rate(prefill_, rate, slowdown), decode);
    if (rate >= max_rate(PoolStage::kv_transfer)) mark_overloaded(result.whole);
    return result;
  };
  const auto too_many = [&](const PoolsSimulation& tried) {
    return tried.whole.means.overloaded || tried.whole.means.conversations > clients;
  };
  constexpr double tolerance = 0.004;
  double more = clients;
  double fewer = clients / 2;
  PoolsSimulation result = with_decoding(fewer);
  for (; too_many(result); result = with_decoding(fewer)) more = std::exchange(fewer, fewer / 4);
  while (more - fewer > tolerance * more) {
    const double middle = (fewer + more) / 2;
    PoolsSimulation tried = with_decoding(middle);
    (too_many(tried) ? more : fewer) = middle;
    if (!too_many(tried)) result = std::move(tried);
  }
  // Clients that a full prefill pool or a full link leaves over queue in front of it.
  Serving& means = result.whole.means;
  const double left_over = clients - means.conversations;
  if (left_over > 2 * tolerance * clients) {
    const bool link_is_full = max_rate(PoolStage::kv_transfer) < max_rate(PoolStage::prefill);
    if (!link_is_full && script().has_later_turns()) {
      if (auto led = led_by_prefill(clients, slowdown, result)) return std::move(*led);
    }
    const double wait_s = left_over / means.requests_per_s;
    delay_answers(result.whole, wait_s);
    means.waiting += left_over;
    if (link_is_full) {
      result.transfer_s += wait_s;
    } else {
      result.prefill.ttft_s += wait_s;
      result.prefill.waiting += left_over;
    }
  }
  means.conversations = clients;
  return result;
}

PoolsSimulation PoolsModel::simulation(const MeanLoad& load, double slowdown) const {
  if (load.rate) {
    PoolsSimulation result = at_rate(*load.rate, slowdown);
    const Serving& means = result.whole.means;
    if (!load.cap || (!means.overloaded && means.conversations <= *load.cap)) return result;
    result = with_clients(*load.cap, slowdown);
    mark_overloaded(result.whole);
    return result;
  }
  PoolsSimulation result = with_clients(load.concurrency, slowdown);
  Serving& means = result.whole.means;
  if (means.later_ttft_s) return result;
  // A benchmark's clients all start at once, and its mean TTFT holds their wait for the prefill pool.
  const double opening_s = slowdown * load.concurrency / 2 / max_rate(PoolStage::prefill);
  const double burst_s = std::max(opening_s - result.prefill.ttft_s, 0.0) / load.requests_per_client;
  means.ttft_s += burst_s;
  means.e2e_s += burst_s;
  means.first_ttft_s = means.ttft_s;
  return result;
}

Serving PoolsModel::serve(const MeanLoad& load, double slowdown) const {
  return simulation(load, slowdown).whole.means;
}

Tails PoolsModel::tails() const {
  const auto kept = std::make_shared<const PoolsModel>(*this);
  return {[kept](std::optional<double> rate) {
            if (rate) return kept->at_rate(*rate, 1).whole;
            const Offer alone{.clients = 1};
            return kept
                ->in_series(kept->prefill_.worker.model().closed_loop(alone),
                            kept->decode_.worker.model().closed_loop(alone))
                .whole;
          },
          [kept] { return kept->max_rate(); }};
}

std::optional<PoolsModel> size_pools(const Worker& prefill, const Worker& decode, const catalog::Hardware& node,
                                     double rate, const LatencyLimits& limits, double share, double tolerance) {
  constexpr double most_gpus = 1e6;
  const auto enough = [&](const Worker& worker) {
    const double each = worker.highest_rate(limits, share, tolerance);
    return each * most_gpus < rate * worker.deployment().layout.gpus() ? 0 : static_cast<int>(std::ceil(rate / each));
  };
  const auto with = [&](int prefills, int decodes) { return PoolsModel({prefill, prefills}, {decode, decodes}, node); };
  const auto keeps = [&](int prefills, int decodes) {
    return prefills > 0 && decodes > 0 && with(prefills, decodes).tails().keeps(rate, limits, share);
  };
  int prefills = enough(prefill);
  int decodes = enough(decode);
  if (prefills == 0 || decodes == 0) return std::nullopt;

  // Each pool's part of the limits was an estimate, so go from there to what the two keep together.
  const auto step = [&](int workers) { return static_cast<int>(std::ceil(workers * tolerance)); };
  constexpr int most_rounds = 6;
  for (int round = 0; !keeps(prefills, decodes); ++round) {
    if (round == most_rounds) return std::nullopt;
    prefills += step(prefills) << round;
    decodes += step(decodes) << round;
  }
  while (keeps(prefills, decodes - step(decodes))) decodes -= step(decodes);
  while (keeps(prefills - step(prefills), decodes)) prefills -= step(prefills);
  return with(prefills, decodes);
}

}  // namespace tokwatt::planner
