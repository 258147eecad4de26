#include "planner/cost/network.hpp"

#include <algorithm>
#include <cmath>

namespace tokwatt::planner {
namespace {

using catalog::Hardware;

/// Whether groups that span `span` neighbouring ranks reach over the edge of a box, or of a rack of linked boxes.
bool crosses_boxes(const Hardware& hardware, int span) {
  return hardware.gpus() > hardware.linked_gpus() && hardware.linked_gpus() % span != 0;
}

double link_bytes_per_s(const Hardware& hardware, int members) {
  const int links = hardware.link.mesh ? std::min(members, hardware.linked_gpus()) - 1 : 1;
  return links * hardware.link.bandwidth_gb_per_s.required() * 1e9;
}

double box_bytes_per_s(const Hardware& hardware) {
  return hardware.network.bandwidth_gb_per_s.required() * hardware.network.nics_per_box.required() * 1e9;
}

/// One GPU's share.
double nic_bytes_per_s(const Hardware& hardware) { return box_bytes_per_s(hardware) / hardware.gpus_per_box; }

/// A ring of `members` ranks, `stride` apart, in which each sends `volume` times its bytes over the slowest link.
Transfer ring(const Hardware& hardware, const Constants& constants, int members, int stride, int steps, double volume) {
  double bytes_per_s = 0;
  double step_us = 0;
  if (crosses_boxes(hardware, members * stride)) {
    // Rings that interleave in a box share its NICs.
    bytes_per_s = nic_bytes_per_s(hardware) * hardware.linked_gpus() / std::min(stride, hardware.linked_gpus());
    if (hardware.linked_gpus() > stride) bytes_per_s = std::min(bytes_per_s, link_bytes_per_s(hardware, members));
    step_us =
        (hardware.gpus_per_box == 1 ? hardware.network.lone_gpu_latency_us : hardware.network.latency_us).required();
  } else {
    bytes_per_s = link_bytes_per_s(hardware, members);
    const bool fitted = hardware.link.mesh && !hardware.link.latency_us.value && constants.mesh_step_us > 0;
    step_us = fitted ? constants.mesh_step_us : hardware.link.latency_us.required();
  }
  return {(constants.allreduce_us + steps * step_us) * 1e-6, volume / (bytes_per_s * constants.link_efficiency)};
}

Transfer pipeline(const Hardware& hardware, const Layout& layout, const Constants& constants) {
  const int hand_overs = layout.pp - 1;
  const int span = layout.tp * layout.pp;
  const int between_boxes =
      crosses_boxes(hardware, span) ? std::clamp((span - 1) / hardware.linked_gpus(), 1, hand_overs) : 0;
  double seconds_per_byte = 0;
  if (between_boxes > 0) seconds_per_byte += between_boxes / box_bytes_per_s(hardware);
  if (between_boxes < hand_overs) seconds_per_byte += (hand_overs - between_boxes) / link_bytes_per_s(hardware, 2);
  return {hand_overs * constants.allreduce_us * 1e-6, seconds_per_byte / constants.link_efficiency};
}

/// The mean of an MoE layer's dispatch and combine, in which a token goes only to the ranks that hold its experts.
Transfer all_to_all(const Deployment& deployment, const Constants& constants) {
  const Hardware& hardware = deployment.hardware;
  const double ranks = deployment.layout.expert_ranks();
  double per_token = 0;
  for (const catalog::LayerGroup& group : deployment.model.layers)
    per_token = std::max<double>(per_token, group.experts.per_token);
  // TP ranks each send a share of their replica's tokens.
  const double copies = ranks * (1 - std::pow(1 - 1 / ranks, per_token)) / deployment.layout.tp;
  const double linked = std::min<double>(hardware.linked_gpus(), ranks);
  double seconds_per_byte = linked > 1 ? (linked - 1) / ranks / link_bytes_per_s(hardware, linked) : 0;
  double latency_us = constants.allreduce_us;
  if (ranks > linked) {
    seconds_per_byte = std::max(seconds_per_byte, (1 - linked / ranks) / nic_bytes_per_s(hardware));
    latency_us += hardware.network.latency_us.required();
  }
  // Tokens go out as narrow as the experts multiply them, and come back in 16 bits.
  const double volume = catalog::is_16_bit(deployment.model.format) ? 1 : 0.75;
  return {latency_us * 1e-6, volume * copies * seconds_per_byte / constants.link_efficiency};
}

}  // namespace

bool exchanges_all_to_all(const Deployment& deployment) {
  const Layout& layout = deployment.layout;
  return deployment.role != Role::both && layout.ep && layout.dp > 1 && layout.expert_ranks() > usual_box;
}

double peer_bytes_per_s(const Hardware& node, bool over_network, const Constants& constants) {
  return constants.link_efficiency * (over_network ? nic_bytes_per_s(node) : link_bytes_per_s(node, 2));
}

Collectives collectives(const Deployment& deployment, const Constants& constants) {
  const Hardware& hardware = deployment.hardware;
  const Layout& layout = deployment.layout;
  Collectives result;
  if (layout.tp > 1) {
    const int steps = 2 * (layout.tp - 1);
    result.all_reduce = ring(hardware, constants, layout.tp, 1, steps, static_cast<double>(steps) / layout.tp);
  }
  if (layout.ep && layout.dp > 1 && constants.expert_traffic > 0) {
    const Transfer one_way =
        exchanges_all_to_all(deployment)
            ? all_to_all(deployment, constants)
            : ring(hardware, constants, layout.dp, layout.tp * layout.pp, layout.dp - 1, layout.dp - 1);
    const double ways = 2 * constants.expert_traffic;
    result.expert_exchange = {ways * one_way.latency_s, ways * one_way.seconds_per_byte};
  }
  if (layout.pp > 1) result.pipeline = pipeline(hardware, layout, constants);
  return result;
}

}  // namespace tokwatt::planner
