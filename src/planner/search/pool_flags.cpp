#include "planner/search/pool_flags.hpp"

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "base/values.hpp"
#include "catalog/words.hpp"
#include "planner/engines/pool_launch.hpp"
#include "planner/search/formats.hpp"
#include "planner/search/plan.hpp"

namespace tokwatt::planner {
namespace {

constexpr int most_pooled_gpus = 65536;

Question without_layout(Question request) {
  request.prefill = request.decode = std::nullopt;
  request.tp = request.pp = request.dp = request.boxes = std::nullopt;
  request.ep = false;
  return request;
}

/// The KV cache must be alike on both sides, so the engine and the formats are not a pool's own.
bool is_for_one_pool(const Flag& flag) {
  return flag.topic == Topic::layout || flag.key == "power_limit" ||
         (flag.topic == Topic::server && !flag.key.starts_with("engine") && flag.key != "max_model_len" &&
          flag.key != "top_p");
}

void read_pool_item(PoolFlag& pool, const std::string& key, const std::optional<std::string>& value) {
  if (key == "workers") {
    pool.workers = whole_number_for("workers", value.value_or(""), {1, most_pooled_gpus});
    return;
  }
  std::vector<std::string> keys{"workers"};
  bool is_switch = false;
  for_each_flag(pool.request, [&]<typename Field>(const Flag& flag, const Field&) {
    if (is_for_one_pool(flag)) keys.emplace_back(flag.key);
    if (flag.key == key) is_switch = std::is_same_v<Field, bool>;
  });
  if (std::find(keys.begin(), keys.end(), key) == keys.end())
    throw InputError(formatted("a pool takes {}, but not '{}'.", joined(keys, ", "), printable(key, 60)));
  set_field(pool.request, key, value.value_or(is_switch ? "true" : ""));
}

Pool startable_pool(const Inputs& inputs, Role role) {
  const PoolFlag flag = read_pool_flag(inputs.request, role);
  Pool pool{worker_of(flag.request, role, flag.layout, inputs.model, inputs.catalog), flag.workers};
  std::optional<Obstacle> obstacle = settle(pool.worker, flag.request, inputs.constants.values);
  if (!obstacle) return pool;
  Inputs own = inputs;
  own.request = flag.request;
  const auto nearest = nearest_that_works(own, pool.worker);
  const auto format = obstacle->memory ? narrower_that_fits(own, pool.worker) : std::nullopt;
  if (!nearest) throw Refusal(*obstacle, std::nullopt, format);
  Question flags{.max_model_len = nearest->max_model_len};
  std::string& text = (role == Role::prefill ? flags.prefill : flags.decode)
                          .emplace(pool_flag(flag.workers, {*nearest->tp, *nearest->pp, *nearest->dp, nearest->ep}));
  if (nearest->max_num_seqs) text += formatted(",max_num_seqs={}", *nearest->max_num_seqs);
  obstacle->reason = formatted("in the {} pool, {}", name_of(role), obstacle->reason);
  throw Refusal(*obstacle, flags, format);
}

}  // namespace

catalog::Hardware node_of(const Question& request, const catalog::Catalog& catalog) {
  Question node = without_layout(request);
  node.boxes = 1;
  catalog::Hardware one = hardware_of(node, catalog);
  if (one.gpu.id.find('+') != std::string::npos) throw InputError("pools take one kind of GPU. Name one with --gpu.");
  if (node.gpus || node.box || node.preset) return one;
  node.gpus = usual_gpus_per_box(catalog, one.gpu.id);
  return hardware_of(node, catalog);
}

Deployment worker_of(Question request, Role role, const Layout& layout, const catalog::Model& model,
                     const catalog::Catalog& catalog) {
  const int node_gpus = node_of(request, catalog).gpus_per_box;
  request = without_layout(std::move(request));
  request.gpus = std::min(layout.gpus(), node_gpus);
  request.boxes = (layout.gpus() + node_gpus - 1) / node_gpus;
  request.tp = layout.tp;
  request.pp = layout.pp;
  request.dp = layout.dp;
  request.ep = layout.ep;
  Deployment worker = deployment_of(request, model, catalog);
  worker.role = role;
  take_role_defaults(worker, request.max_num_batched_tokens || request.max_num_seqs);
  return worker;
}

std::string pool_flag(int workers, const Layout& layout) {
  std::string text = formatted("workers={}", workers);
  if (layout.tp > 1 || layout.gpus() == 1) text += formatted(",tp={}", layout.tp);
  if (layout.pp > 1) text += formatted(",pp={}", layout.pp);
  if (layout.dp > 1) text += formatted(",dp={}", layout.dp);
  return layout.ep ? text + ",ep" : text;
}

PoolFlag read_pool_flag(const Question& request, Role role) {
  const std::optional<std::string>& text = role == Role::prefill ? request.prefill : request.decode;
  if (!text) throw InputError(formatted("separate pools need --{} too, such as workers=1,tp=4.", name_of(role)));
  PoolFlag pool{.request = without_layout(request)};
  try {
    std::set<std::string> seen;
    for (const std::string& item : catalog::split(*text, ',')) {
      const std::vector<std::string> sides = catalog::split(item, '=');
      if (sides.empty() || sides.size() > 2)
        throw InputError(formatted("'{}' is not NAME=VALUE.", printable(item, 60)));
      std::string key = sides.front();
      std::replace(key.begin(), key.end(), '-', '_');
      if (!seen.insert(key).second) throw InputError(formatted("{} is given twice.", key));
      read_pool_item(pool, key, sides.size() == 2 ? std::optional(sides.back()) : std::nullopt);
    }
    if (seen.empty()) throw InputError("it is empty. Give workers=1,tp=4 or the like.");
    const Question& own = pool.request;
    pool.layout = {own.tp.value_or(1), own.pp.value_or(1), own.dp.value_or(1), own.ep};
    if (1.0 * pool.workers * pool.layout.tp * pool.layout.pp * pool.layout.dp > most_pooled_gpus)
      throw InputError(formatted("a pool takes at most {} GPUs. Plan a part, and multiply.", most_pooled_gpus));
    if (pool.layout.dp > 1 && !pool.layout.ep)
      throw InputError("dp is data-parallel attention, which needs ep. For copies that share nothing, raise workers.");
  } catch (const InputError& error) {
    throw InputError(formatted("in --{}, {}", name_of(role), error.what()));
  }
  return pool;
}

Pools startable_pools(const Inputs& inputs) {
  const Question& request = inputs.request;
  if (request.tp || request.pp || request.dp || request.ep)
    throw InputError("each pool has a layout of its own. Put tp, pp, dp and ep inside --prefill and --decode.");
  Pools pools;
  pools.prefill = startable_pool(inputs, Role::prefill);
  pools.decode = startable_pool(inputs, Role::decode);
  pools.node = node_of(request, inputs.catalog);
  // A request must fit on both sides.
  int& prefill_len = pools.prefill.worker.settings.max_model_len;
  int& decode_len = pools.decode.worker.settings.max_model_len;
  prefill_len = decode_len = std::min(prefill_len, decode_len);
  if (!request.boxes && !request.preset) return pools;
  const int nodes = hardware_of(request, inputs.catalog).boxes;
  if (pools.nodes() > nodes) {
    throw InputError(formatted("the pools take {} such nodes, and the hardware has {}. Pass --nodes {}.", pools.nodes(),
                               nodes, pools.nodes()));
  }
  return pools;
}

}  // namespace tokwatt::planner
