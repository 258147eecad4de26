#include "planner/search/candidates.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "base/format.hpp"
#include "catalog/words.hpp"
#include "planner/search/layouts.hpp"
#include "planner/search/pool_flags.hpp"

namespace tokwatt::planner {
namespace {

bool is_asked_for(const Layout& layout, const Question& request) {
  return layout.tp == request.tp.value_or(layout.tp) && layout.pp == request.pp.value_or(layout.pp) &&
         layout.dp == request.dp.value_or(layout.dp) && (layout.ep || !request.ep);
}

bool is_mixed(const catalog::Hardware& hardware) { return hardware.gpu.id.find('+') != std::string::npos; }

/// Unless it is a mix, a GPU named alone stands for as many as a server might want.
Question with_room(Question host, const catalog::Catalog& catalog) {
  constexpr int most_boxes = 4;
  if (host.gpus || host.preset || host.box) return host;
  const catalog::Hardware one = hardware_of(host, catalog);
  if (is_mixed(one)) return host;
  host.gpus = usual_gpus_per_box(catalog, one.gpu.id);
  host.boxes = host.boxes.value_or(std::max(most_boxes, one.rack_gpus / *host.gpus));
  return host;
}

/// The most hardware that one server may take, as flags.
std::vector<Question> hosts_of(const Inputs& inputs) {
  Question host = inputs.request;
  host.tp = host.pp = host.dp = std::nullopt;
  std::vector<Question> hosts;
  for (const std::string& gpu : catalog::split(inputs.request.gpu.value_or(""), ',')) {
    host.gpu = gpu;
    hosts.push_back(with_room(host, inputs.catalog));
  }
  if (!hosts.empty()) return hosts;
  if (host.preset || host.box) return {host};
  if (host.gpus || host.boxes) throw InputError("--gpus and --boxes need a --gpu, --box or --preset to count.");
  for (const std::string& preset : inputs.catalog.ids(catalog::Kind::preset)) {
    host.preset = preset;
    hosts.push_back(host);
  }
  return hosts;
}

/// The flags of each share of a host that a server may take.
std::vector<Question> shares_of(const Question& host, const catalog::Hardware& whole) {
  std::vector<Question> shares;
  const auto add = [&](int gpus, int boxes) {
    Question& share = shares.emplace_back(host);
    if (gpus != whole.gpus_per_box) share.gpus = gpus;
    if (boxes != whole.boxes) share.boxes = boxes;
    if (share.boxes == 1 && !host.preset) share.boxes.reset();
  };
  for (int gpus = 1; gpus < whole.gpus_per_box && !is_mixed(whole); ++gpus) {
    if (whole.gpus_per_box % gpus == 0) add(gpus, 1);
  }
  for (int boxes = is_mixed(whole) ? whole.boxes : 1; boxes <= whole.boxes; ++boxes) {
    // A rack has 18 boxes, and heads and experts come in powers of two.
    const bool in_rack = whole.rack_gpus > 0 && std::has_single_bit(static_cast<unsigned>(boxes));
    if (in_rack || whole.boxes % boxes == 0) add(whole.gpus_per_box, boxes);
  }
  return shares;
}

/// A GPU that is named alone may be in a preset whose node has a rating.
void borrow_node_rating(CandidateServer& server, const catalog::Catalog& catalog) {
  if (server.host_rated_w || server.flags.preset || server.flags.box) return;
  for (const std::string& id : catalog.ids(catalog::Kind::preset)) {
    const catalog::Hardware preset = catalog.preset(id);
    if (preset.gpu.id != server.hardware.gpu.id || !preset.box_power_w.value) continue;
    if (preset.gpus_per_box < server.hardware.gpus_per_box) continue;
    server.gpus_per_host = preset.gpus_per_box;
    server.host_rated_w = preset.box_power_w.value;
    return;
  }
}

/// Equal for hardware that serves alike, whichever preset it is a part of.
std::string identity_of(const catalog::Hardware& hardware) {
  return formatted("{} {} {} {} {}", hardware.gpu.id, hardware.gpus_per_box, hardware.boxes,
                   hardware.gpus_per_box > 1 ? hardware.link.id : "",
                   hardware.boxes > 1 ? hardware.network.nic + " " + hardware.network.fabric : "");
}

}  // namespace

std::vector<CandidateServer> candidate_servers(const Inputs& inputs) {
  std::map<std::string, CandidateServer> places;
  for (const Question& host : hosts_of(inputs)) {
    const catalog::Hardware whole = hardware_of(host, inputs.catalog);
    for (const Question& share : shares_of(host, whole)) {
      const CandidateServer found{.flags = share,
                                  .hardware = hardware_of(share, inputs.catalog),
                                  .gpus_per_host = whole.gpus_per_box,
                                  .host_rated_w = whole.box_power_w.value};
      // The preset of exactly this size names it best, and any box that it is a part of may know its watts.
      CandidateServer& place = places.try_emplace(identity_of(found.hardware), found).first->second;
      if (place.hardware.id.empty() && !found.hardware.id.empty()) {
        place.flags = found.flags;
        place.hardware = found.hardware;
      }
      if (!place.host_rated_w && found.host_rated_w) {
        place.gpus_per_host = found.gpus_per_host;
        place.host_rated_w = found.host_rated_w;
      }
    }
  }

  std::vector<CandidateServer> servers;
  for (auto& [identity, place] : places) {
    if (!inputs.request.gpus) borrow_node_rating(place, inputs.catalog);
    for (const Layout& layout : all_layouts(place.hardware.gpus(), inputs.model.has_experts())) {
      // Data parallelism without EP is copies of a smaller server.
      if ((layout.dp > 1 && !layout.ep) || !is_asked_for(layout, inputs.request)) continue;
      CandidateServer& server = servers.emplace_back(place);
      server.layout = layout;
      server.flags.tp = layout.tp;
      if (layout.pp > 1) server.flags.pp = layout.pp;
      if (layout.dp > 1) server.flags.dp = layout.dp;
      server.flags.ep = layout.ep;
    }
  }
  if (servers.empty()) {
    throw InputError(
        "no server on this hardware has the --tp, --pp, --dp and --ep asked for. They describe one replica, so leave "
        "out --dp unless it goes with --ep.");
  }
  return servers;
}

std::vector<CandidateServer> candidate_workers(const Inputs& inputs, const std::vector<CandidateServer>& servers) {
  std::vector<CandidateServer> workers;
  std::set<std::string> seen;
  for (const CandidateServer& server : servers) {
    const std::string& gpu = server.hardware.gpu.id;
    if (is_mixed(server.hardware) || (server.layout.pp > 1 && !inputs.request.pp)) continue;
    if (!seen.insert(gpu + " " + describe(server.layout)).second) continue;
    Question nodes = inputs.request;
    nodes.tp = nodes.pp = nodes.dp = nodes.boxes = std::nullopt;
    nodes.ep = false;
    if (nodes.gpu || !(nodes.preset || nodes.box)) nodes.gpu = gpu;
    const catalog::Hardware node = node_of(nodes, inputs.catalog);
    const Deployment worker = worker_of(nodes, Role::decode, server.layout, inputs.model, inputs.catalog);
    CandidateServer& added = workers.emplace_back(
        CandidateServer{nodes, worker.hardware, server.layout, node.gpus_per_box, node.box_power_w.value});
    if (!added.host_rated_w)
      std::tie(added.gpus_per_host, added.host_rated_w) = std::tie(server.gpus_per_host, server.host_rated_w);
  }
  std::stable_sort(workers.begin(), workers.end(), [](const CandidateServer& first, const CandidateServer& second) {
    return first.hardware.gpu.id < second.hardware.gpu.id;
  });
  return workers;
}

}  // namespace tokwatt::planner
