#include "planner/serving/service_model.hpp"

#include <algorithm>
#include <cmath>

namespace tokwatt::planner {
namespace {

/// Past this, thinking is shortened so that fewer conversations bring the same load.
constexpr double most_open = 8192;
constexpr double most_measured = 40'000;

/// Load comes a conversation at a time, so long ones need more requests for the same noise.
int for_turns(int requests, double turns) {
  return static_cast<int>(
      std::min(requests * std::clamp(turns / 4, 1.0, 4.0), std::max<double>(most_measured, requests)));
}

/// A benchmark's clients all start at once, and its mean TTFT holds that burst.
void add_opening_burst(Simulation& simulation, double requests_per_client) {
  Serving& means = simulation.means;
  const double burst_s = std::max(simulation.opening_ttft_s - means.ttft_s, 0.0) / requests_per_client;
  means.ttft_s += burst_s;
  means.e2e_s += burst_s;
  if (!means.later_ttft_s) means.first_ttft_s = means.ttft_s;
}

}  // namespace

void blend(Serving& means, const Serving& lighter, double lighter_share) {
  const double requests_per_s = std::lerp(means.requests_per_s, lighter.requests_per_s, lighter_share);
  const double request_share = lighter_share * lighter.requests_per_s / requests_per_s;
  for (const auto figure :
       {&Serving::tpot_s, &Serving::decode_step_s, &Serving::ttft_s, &Serving::steady_ttft_s, &Serving::e2e_s,
        &Serving::batch, &Serving::cached_share, &Serving::preemptions_per_request})
    means.*figure = std::lerp(means.*figure, lighter.*figure, request_share);
  for (const auto figure : {&Serving::requests_per_s, &Serving::output_tokens_per_s, &Serving::running,
                            &Serving::waiting, &Serving::conversations})
    means.*figure = std::lerp(means.*figure, lighter.*figure, lighter_share);
  for (const auto& [figure, share] : {std::pair{&Serving::first_ttft_s, request_share},
                                      {&Serving::later_ttft_s, request_share},
                                      {&Serving::power_w, lighter_share}}) {
    if (means.*figure && lighter.*figure) means.*figure = std::lerp(*(means.*figure), *(lighter.*figure), share);
  }
}

std::shared_ptr<const Script> Scripts::for_model_len(int max_tokens) {
  if (whole_ && whole_->longest_tokens <= max_tokens) return whole_;
  auto script = std::make_shared<const Script>(workload_, max_tokens, for_turns(requests_, workload_.turns) * 5 / 4);
  if (script->cut_share == 0) whole_ = script;
  return script;
}

ServiceModel::ServiceModel(const Deployment& deployment, const Constants& constants, const MeanLoad& workload)
    : ServiceModel(deployment, constants, *std::make_unique<Scripts>(workload)) {}

ServiceModel::ServiceModel(const Deployment& deployment, const Constants& constants, Scripts& scripts, int requests)
    : ServiceModel(deployment, constants, scripts.for_model_len(deployment.settings.max_model_len), requests,
                   scripts.workload().rate.has_value()) {
  if (const std::optional<double> cap = scripts.workload().cap) cap_ = std::ceil(*cap / replicas_);
}

ServiceModel::ServiceModel(const Deployment& deployment, const Constants& constants,
                           std::shared_ptr<const Script> script, int requests, bool arrives_at_random)
    : replica_(deployment, constants),
      script_(std::move(script)),
      replicas_(deployment.layout.dp),
      replicas_step_together_(deployment.layout.ep),
      arrives_at_random_(arrives_at_random),
      requests_(requests) {}

double ServiceModel::requests_held() const {
  const Footprint& footprint = replica_.footprint;
  const Script& script = *script_;
  const double tokens = script.input_tokens + script.output_tokens / 2;
  const double alone = footprint.pool_bytes / footprint.bytes(tokens);
  if (!replica_.prefix_caching) return std::max(alone, 1.0);
  const double own_bytes = footprint.bytes(tokens) - footprint.token_bytes * script.shared_tokens;
  return std::max(
      {(footprint.pool_bytes - footprint.token_bytes * script.distinct_text_tokens) / own_bytes, alone, 1.0});
}

std::optional<double> ServiceModel::conversations_cached() const {
  const Script& script = *script_;
  if (!replica_.prefix_caching || !script.has_later_turns()) return std::nullopt;
  // Each turn that comes between two of a conversation's own leaves all its text more recently used.
  const Footprint& footprint = replica_.footprint;
  const double whole_bytes = footprint.bytes(script.input_tokens + script.output_tokens);
  const double room_bytes = footprint.pool_bytes - footprint.token_bytes * script.distinct_text_tokens;
  const double turns_held = std::max(room_bytes / (whole_bytes - footprint.token_bytes * script.shared_tokens),
                                     footprint.pool_bytes / whole_bytes);
  // No thinking comes before a first turn, so that wait holds more turns than there are conversations.
  const double later_think_s = script.think_s * script.mean_turns / std::max(script.mean_turns - 1, 1e-9);
  return turns_held * (script.think_s + service_s(1)) / (later_think_s + service_s(1));
}

double ServiceModel::computed_tokens() const {
  if (replica_.takes_read_prompts) return 1;
  return std::max(replica_.prefix_caching ? script_->new_tokens : script_->input_tokens, 1.0);
}

// The next three are rough means. They only choose where a simulation starts, which it then forgets.

double ServiceModel::most_running() const {
  const double new_tokens = computed_tokens();
  const double admitted_per_step = replica_.stages * engine().prefill_budget(0) / new_tokens;
  const double steps = 1 + (script_->output_tokens - 1) / engine().tokens_per_step();
  return std::min({requests_held(), 1.0 * replica_.most_running, std::ceil(steps * admitted_per_step)});
}

double ServiceModel::service_s(double running) const {
  const Script& script = *script_;
  const double context = script.input_tokens + script.output_tokens / 2;
  const double new_tokens = computed_tokens();
  const double decode_s = engine().step({running, context}).seconds;
  const double steps = 1 + (script.output_tokens - 1) / engine().tokens_per_step();
  const double together = std::max(running / steps, 1.0);
  const double with_prompts_s =
      engine().step({running, context, together * new_tokens, script.input_tokens - new_tokens / 2}).seconds;
  return steps * decode_s +
         running * (with_prompts_s - decode_s) / together / std::min<double>(running, replica_.stages);
}

double ServiceModel::running_at(double requests_per_s, double slowdown) const {
  double fewer = 0;
  double more = most_running();
  while (more - fewer > std::max(0.5, 0.02 * more)) {
    const double running = (fewer + more) / 2;
    (requests_per_s * slowdown * service_s(std::max(running, 1.0)) > running ? fewer : more) = running;
  }
  return fewer;
}

int ServiceModel::least_measured() const { return for_turns(requests_, script_->mean_turns); }

Simulation ServiceModel::closed_loop(Offer offer) const {
  const Script& script = *script_;
  const double clients = offer.clients;
  // Clients beyond these only wait.
  const double most_clients = std::max(script.think_s > 0 ? most_open : 0, 2.0 * replica_.most_running + 64);
  offer.clients = std::min(clients, most_clients);
  offer.think_factor = offer.clients / clients;
  offer.open = std::min(offer.open, static_cast<int>(offer.clients));
  if (script.has_later_turns() || offer.backlogged) {
    offer.open = static_cast<int>(offer.clients);
    const double think_s = script.think_s * offer.think_factor;
    const double answer_s = offer.slowdown * service_s(1);
    const double running =
        think_s > 0 ? running_at(offer.clients / (think_s + answer_s), offer.slowdown) : most_running();
    offer.answering = std::min(offer.open, static_cast<int>(running));
  }
  // Whole rounds, since clients with answers of one length move in waves.
  const bool alike = !script.lengths_vary && script.texts.empty();
  const double least = alike ? least_measured() / 20.0 : script.repeats() ? least_measured() : least_measured() / 2.0;
  // From a common start it is a benchmark's usual ten rounds, of which the first is the opening burst.
  const bool together = offer.open == 0;
  const double usual_rounds =
      std::min(std::floor((together ? 2 : 1) * requests_ / offer.clients), together ? 9.0 : 6.0);
  const double rounds = std::max({std::ceil(least / offer.clients), usual_rounds, 2.0});
  const double warm_rounds = together ? 1 : std::max(std::ceil(rounds / 8), script.has_later_turns() ? 3.0 : 2.0);
  offer.warm_up = static_cast<int>(offer.clients * warm_rounds);
  offer.measured = static_cast<int>(offer.clients * rounds);
  if (script.traced) {
    const double laps = std::max(std::floor(static_cast<double>(script.turns.size()) / offer.clients), 3.0);
    offer.warm_up = static_cast<int>(offer.clients);
    offer.measured = static_cast<int>(offer.clients * (laps - 1));
  }

  Simulation simulation = simulate(replica_, script, offer);
  if (offer.open > 0) simulation.opening_ttft_s = simulation.means.ttft_s;
  if (clients <= most_clients) return simulation;
  Serving& means = simulation.means;
  const double further_s = std::max(clients / means.requests_per_s - script.think_s - means.e2e_s, 0.0);
  if (means.waiting >= 0.5) {
    for (double* latency_s : {&means.ttft_s, &means.steady_ttft_s, &means.e2e_s, &simulation.opening_ttft_s})
      *latency_s += further_s;
    for (std::optional<double>* latency_s : {&means.first_ttft_s, &means.later_ttft_s}) {
      if (*latency_s) **latency_s += further_s;
    }
    means.waiting += further_s * means.requests_per_s;
  }
  means.conversations = clients;
  return simulation;
}

double ServiceModel::filling_clients() const {
  const double running = most_running();
  return running + script_->think_s * running / service_s(running);
}

double ServiceModel::flooding_clients() const { return std::ceil(1.5 * filling_clients()) + 4; }

Simulation ServiceModel::at_full_load(const StrideObserver& observer) const {
  // A cap that leaves the server room makes a closed loop, whose clients spend time on their way.
  const bool capped = cap_ && *cap_ < flooding_clients();
  return closed_loop({.clients = capped ? *cap_ : flooding_clients(), .backlogged = !capped, .observer = observer});
}

const Capacity& ServiceModel::capacity() const {
  if (capacity_) return *capacity_;
  const Script& script = *script_;
  const auto rate_of = [&](const Simulation& simulation) {
    return simulation.means.requests_per_s / script.mean_turns;
  };
  const auto with = [&](double clients) {
    return closed_loop({.clients = std::max(std::floor(clients), 1.0), .backlogged = true});
  };
  Capacity capacity{.backlogged = at_full_load({})};
  capacity.rate = rate_of(capacity.backlogged);
  const double most = std::min(cap_.value_or(flooding_clients()), flooding_clients());
  const std::optional<double> cached = conversations_cached();
  if (cached && *cached < 1.3 * most) {
    for (const double share : {0.6, 0.75, 0.9}) {
      if (share * *cached < most) capacity.rate = std::max(capacity.rate, rate_of(with(share * *cached)));
    }
  } else if (capacity.backlogged.means.preemptions_per_request > 0.02) {
    capacity.rate = std::max(capacity.rate, rate_of(with(std::min(0.95 * filling_clients(), most))));
  }
  if (arrives_at_random_ && !script.traced) capacity.rate = rate_sustained(capacity);
  return *(capacity_ = std::move(capacity));
}

bool ServiceModel::is_fragile() const {
  return capacity().backlogged.means.requests_per_s / script_->mean_turns < 0.8 * capacity().rate;
}

/// A burst can tip a server that evicts into serving only what it does with a backlog, well below its best.
double ServiceModel::rate_sustained(const Capacity& even) const {
  constexpr double precision = 1.08;
  const double backlogged_per_s = even.backlogged.means.requests_per_s;
  double sustained = backlogged_per_s / script_->mean_turns;
  double tipping = even.rate;
  if (tipping < precision * sustained) return even.rate;
  while (tipping > precision * sustained) {
    const double rate = std::sqrt(sustained * tipping);
    (arrivals({.rate = rate}, backlogged_per_s).means.overloaded ? tipping : sustained) = rate;
  }
  return sustained;
}

Simulation ServiceModel::open_loop(Offer offer) const {
  const double load = *offer.rate * offer.slowdown;
  const auto overloaded = [&] {
    Simulation full = offer.observer ? at_full_load(offer.observer) : capacity().backlogged;
    Serving& means = full.means;
    for (double* seconds : {&means.tpot_s, &means.decode_step_s}) *seconds *= offer.slowdown;
    for (double* rate : {&means.requests_per_s, &means.output_tokens_per_s}) *rate /= offer.slowdown;
    means.ttft_s = means.steady_ttft_s = means.e2e_s = 0;
    means.first_ttft_s = means.later_ttft_s = std::nullopt;
    means.overloaded = true;
    full.requests.clear();
    return full;
  };
  if (load >= capacity().rate) return overloaded();
  Simulation simulation = arrivals(offer, capacity().backlogged.means.requests_per_s);
  if (simulation.means.overloaded) return overloaded();
  return simulation;
}

Simulation ServiceModel::arrivals(Offer offer, double backlogged_per_s) const {
  const Script& script = *script_;
  const double requests_per_s = *offer.rate * script.mean_turns;
  const double running = running_at(requests_per_s, offer.slowdown);
  const double thinking = requests_per_s * script.think_s;
  offer.clients = cap_.value_or(0);
  offer.think_factor = std::min(most_open / std::max(thinking, 1.0), 1.0);
  const double open = std::min(running + thinking * offer.think_factor, cap_.value_or(2 * most_open + running));
  offer.open = static_cast<int>(std::round(open));
  offer.answering = std::min(static_cast<int>(std::round(running)), offer.open);
  const double rounds = 8.0 * requests_ / usual_requests;
  offer.measured = static_cast<int>(std::max<double>(least_measured(), std::min(rounds * open, most_measured)));
  offer.warm_up = static_cast<int>(std::max(offer.measured / 4.0, 2 * open));
  if (script.traced) {
    offer.open = offer.answering = offer.warm_up = 0;
    offer.measured = static_cast<int>(script.turns.size());
  } else if (requests_per_s * offer.slowdown > backlogged_per_s) {
    // At this rate a long queue never drains again.
    constexpr double lasting_share = 0.05;
    offer.most_waiting = static_cast<int>(lasting_share * offer.measured / script.mean_turns + 20 / script.burstiness);
  }
  Simulation simulation = simulate(replica_, script, offer);
  simulation.means.conversations += (1 - offer.think_factor) * thinking;
  return simulation;
}

Simulation ServiceModel::simulation(const MeanLoad& load, double slowdown, const StrideObserver& observer) const {
  const double busy = load.rate ? replicas_ : std::min<double>(load.concurrency, replicas_);
  Offer offer{.backlogged = load.backlogged, .slowdown = slowdown, .observer = observer};
  offer.clients = std::ceil(load.concurrency / busy - 1e-9);
  if (load.rate) offer.rate = *load.rate / busy;
  Simulation simulation = load.rate ? open_loop(offer) : closed_loop(offer);
  Serving& means = simulation.means;
  if (!load.rate) add_opening_burst(simulation, load.requests_per_client);
  double copies = load.rate ? busy : load.concurrency / offer.clients;
  // Replicas with one client fewer go at their own pace, unless all step together with the fullest.
  const double lighter_replicas = busy * offer.clients - load.concurrency;
  if (!load.rate && !replicas_step_together_ && lighter_replicas >= 1) {
    Simulation lighter =
        closed_loop({.clients = offer.clients - 1, .backlogged = load.backlogged, .slowdown = slowdown});
    add_opening_burst(lighter, load.requests_per_client);
    blend(means, lighter.means, lighter_replicas / busy);
    copies = busy;
  }
  for (double* total :
       {&means.requests_per_s, &means.output_tokens_per_s, &means.running, &means.waiting, &means.conversations})
    *total *= copies;
  if (means.power_w) {
    // Expert-parallel ranks step together, with or without requests of their own.
    const double drawing = replicas_step_together_ ? replicas_ : busy;
    means.power_w = *means.power_w * drawing + *means.idle_power_w * (replicas_ - drawing);
    *means.idle_power_w *= replicas_;
  }
  return simulation;
}

Serving ServiceModel::serve(const MeanLoad& load, double slowdown) const { return simulation(load, slowdown).means; }

}  // namespace tokwatt::planner
