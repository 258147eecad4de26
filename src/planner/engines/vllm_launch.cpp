#include <algorithm>

#include "base/format.hpp"
#include "planner/engines/vllm.hpp"
#include "planner/engines/vllm_flags.hpp"

namespace tokwatt::planner {
namespace {

constexpr int first_port = 8000;

/// Where one server's ranks lie.
struct Placement {
  int replicas;
  int replica_gpus;
  int gpus_per_box;

  explicit Placement(const Deployment& deployment)
      : replicas(deployment.layout.dp / server_count(deployment)),
        replica_gpus(deployment.layout.tp * deployment.layout.pp),
        gpus_per_box(deployment.hardware.gpus_per_box) {}

  [[nodiscard]] int boxes() const { return (replicas * replica_gpus + gpus_per_box - 1) / gpus_per_box; }
  [[nodiscard]] bool replica_spans_boxes() const { return replica_gpus > gpus_per_box; }
  [[nodiscard]] int replicas_per_box() const { return std::max(gpus_per_box / replica_gpus, 1); }
};

std::string address_of(int box) { return formatted("BOX-{}-ADDRESS", box); }

/// Before 0.12, only Ray joins the boxes of one replica.
bool needs_ray(const Deployment& deployment) {
  return Placement(deployment).replica_spans_boxes() && is_older_than(deployment.settings, 12);
}

/// The command for the box of rank `node` among those of the server whose first box is `head`.
CommandWords node_command(const Deployment& deployment, int head, int node) {
  const Placement placement(deployment);
  CommandWords line = vllm_flags(deployment, node > 0);
  if (placement.boxes() == 1) return line;
  if (needs_ray(deployment)) {
    line.add("--distributed-executor-backend", "ray");
    return line;
  }
  if (placement.replicas > 1) line.add("--data-parallel-size-local", placement.replicas_per_box());
  if (placement.replica_spans_boxes()) {
    line.add("--distributed-executor-backend", "mp");
    line.add("--nnodes", placement.boxes());
    line.add("--node-rank", node);
    line.add("--master-addr", address_of(head));
  } else {
    line.add("--data-parallel-address", address_of(head));
    if (node > 0) line.add("--data-parallel-start-rank", node * placement.replicas_per_box());
  }
  return line;
}

void add_server_of_boxes(std::vector<LaunchStep>& steps, const Deployment& deployment, int head) {
  const int boxes = Placement(deployment).boxes();
  if (needs_ray(deployment)) {
    steps.push_back({head, "ray start --head --port 6379"});
    for (int node = 1; node < boxes; ++node)
      steps.push_back({head + node, formatted("ray start --address {}:6379", address_of(head))});
  }
  for (int node = 0; node < (needs_ray(deployment) ? 1 : boxes); ++node)
    steps.push_back({head + node, command_line(node_command(deployment, head, node).words)});
}

/// Servers that share a box each get GPUs and a port of their own.
std::string command_in_slot(const Deployment& deployment, int slot) {
  const int gpus = Placement(deployment).replica_gpus;
  std::vector<std::string> devices;
  for (int gpu = 0; gpu < gpus; ++gpu) devices.push_back(std::to_string(slot * gpus + gpu));
  CommandWords line = node_command(deployment, 0, 0);
  line.add("--port", first_port + slot);
  return formatted("{}_VISIBLE_DEVICES={} {}", deployment.hardware.gpu.vendor == "amd" ? "HIP" : "CUDA",
                   joined(devices, ","), command_line(line.words));
}

}  // namespace

std::string vllm_serve_command(const Deployment& deployment) {
  return command_line(node_command(deployment, 0, 0).words);
}

std::vector<LaunchStep> vllm_launch_steps(const Deployment& deployment) {
  const Placement placement(deployment);
  const int servers = server_count(deployment);
  const int per_box = servers > 1 ? placement.replicas_per_box() : 1;
  std::vector<LaunchStep> steps;
  for (int server = 0; server < servers; ++server) {
    if (per_box > 1) {
      steps.push_back({server / per_box, command_in_slot(deployment, server % per_box)});
    } else {
      add_server_of_boxes(steps, deployment, server * placement.boxes());
    }
  }
  return steps;
}

std::optional<std::string> placement_doubt(const Deployment& deployment) {
  const Placement placement(deployment);
  if (placement.gpus_per_box % placement.replica_gpus != 0 && placement.replica_gpus % placement.gpus_per_box != 0) {
    return formatted("Replicas of {} GPUs lie unevenly over boxes of {}, which vLLM's flags cannot say",
                     placement.replica_gpus, placement.gpus_per_box);
  }
  if (needs_ray(deployment) && placement.replicas > 1) return "Replicas that each span boxes need vLLM 0.12 or later";
  return std::nullopt;
}

}  // namespace tokwatt::planner
