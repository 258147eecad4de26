#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/figure.hpp"
#include "catalog/format.hpp"

namespace tokwatt::catalog {

/// Bandwidths are in 10^9 B/s, one way. Compute is dense tensor TFLOPS with FP32 accumulation.
struct Gpu {
  std::string id;
  std::string name;
  std::string vendor;           ///< "nvidia", "amd"
  std::string generation;       ///< "ampere", "ada", "hopper", "blackwell", "blackwell-rtx", "gb10", "cdna3", "cdna4"
  Figure memory_gb;             ///< Nameplate.
  Figure usable_gib;            ///< What the software sees. Where it is unknown, the nameplate stands, labelled.
  bool unified_memory = false;  ///< Shared with the CPU and the operating system.
  Figure bandwidth_gb_per_s;
  Figure bf16_tflops;
  std::optional<Figure> fp8_tflops;  ///< Absent where the GPU has no such tensor path.
  std::optional<Figure> fp4_tflops;
  std::optional<Figure> int8_tflops;
  Figure tdp_w;
  Figure idle_w;
  std::string power_caution;  ///< Why its watts are not like other GPUs'; mostly empty.

  /// The tensor path that multiplies in `format`, or null if there is none. INT4 never has one: it is widened.
  [[nodiscard]] const Figure* native_tflops(Format format) const;
};

/// A GPU-to-GPU link inside a box.
struct Link {
  std::string id;
  std::string name;
  Figure bandwidth_gb_per_s;  ///< Per GPU; per peer in a mesh.
  Figure latency_us;          ///< Per ring step.
  bool mesh = false;          ///< One link to each peer, so a group of N has N - 1 links per GPU.
};

/// What joins boxes: their NICs and the fabric between them.
struct Network {
  std::string nic;
  std::string fabric;
  Figure nics_per_box;
  Figure bandwidth_gb_per_s;   ///< Per NIC: the lesser of its own rate and the fabric's.
  Figure latency_us;           ///< Per ring step.
  Figure lone_gpu_latency_us;  ///< Per step with one GPU in each box.
};

/// `boxes` x (`gpu` x `gpus_per_box`).
struct Hardware {
  std::string id;  ///< The preset's; empty for hardware that the user composed.
  std::string name;
  Gpu gpu;  ///< Mixed GPUs: the per-field minimum, but the mean of their watts.
  int gpus_per_box = 1;
  int boxes = 1;
  Link link;
  Network network;     ///< Its figures are unknown if no NIC is known; only traffic between boxes needs them.
  Figure box_power_w;  ///< One whole box at most, GPUs included.
  int rack_gpus = 0;   ///< That `link` joins across boxes, as in an NVL72; 0 where it ends at the box.

  [[nodiscard]] int gpus() const { return gpus_per_box * boxes; }
  /// The most GPUs that reach each other without the network.
  [[nodiscard]] int linked_gpus() const {
    return rack_gpus > gpus_per_box ? rack_gpus - rack_gpus % gpus_per_box : gpus_per_box;
  }
};

/// Hardware as a user names it: a preset, a box or GPUs, and whatever is to differ from the usual.
struct HardwareChoice {
  std::string preset;
  std::string box;
  std::vector<std::string> gpus;  ///< One id, or several for mixed GPUs.
  std::optional<int> gpus_per_box;
  std::optional<int> boxes;
  std::string link;
  std::string nic;
  std::optional<int> nics_per_box;
  std::string fabric;
};

}  // namespace tokwatt::catalog
