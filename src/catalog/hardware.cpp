#include "catalog/hardware.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "catalog/catalog.hpp"
#include "catalog/fields.hpp"
#include "catalog/words.hpp"

namespace tokwatt::catalog {
namespace {

Gpu gpu_of(const Entry& entry) {
  const auto path = [&](const char* field) {
    return entry.has(field) ? std::optional(entry.figure(field)) : std::nullopt;
  };
  return {.id = entry.id,
          .name = entry.has("name") ? entry.text("name") : entry.id,
          .vendor = entry.text("vendor"),
          .generation = entry.text("generation"),
          .memory_gb = entry.figure("memory_gb"),
          .usable_gib = entry.figure("usable_gib"),
          .unified_memory = entry.flag("unified_memory"),
          .bandwidth_gb_per_s = entry.figure("bandwidth_gb_per_s"),
          .bf16_tflops = entry.figure("bf16_tflops"),
          .fp8_tflops = path("fp8_tflops"),
          .fp4_tflops = path("fp4_tflops"),
          .int8_tflops = path("int8_tflops"),
          .tdp_w = entry.figure("tdp_w"),
          .idle_w = entry.figure("idle_w"),
          .power_caution = entry.text("power_caution")};
}

/// Unknown if either is.
Figure lesser(const Figure& left, const Figure& right) {
  return !left.value || (right.value && *left.value <= *right.value) ? left : right;
}

/// Ranks run in step, so each goes at the pace and capacity of the weakest; each still draws its own power.
Gpu weakest(const std::vector<Gpu>& gpus) {
  Gpu mix = *std::min_element(gpus.begin(), gpus.end(), [](const Gpu& left, const Gpu& right) {
    return left.bandwidth_gb_per_s.value < right.bandwidth_gb_per_s.value;
  });
  if (gpus.size() == 1) return mix;
  const auto size_gib = [](const Gpu& gpu) {
    return gpu.usable_gib.value ? gpu.usable_gib.value : gpu.memory_gb.value;
  };
  std::vector<std::string> ids;
  for (const Gpu& gpu : gpus) {
    if (gpu.vendor != mix.vendor)
      throw InputError("vLLM cannot run one model on GPUs of different vendors. Choose one.");
    ids.push_back(gpu.id);
    if (size_gib(gpu) < size_gib(mix)) {
      mix.memory_gb = gpu.memory_gb;
      mix.usable_gib = gpu.usable_gib;
    }
    mix.bf16_tflops = lesser(mix.bf16_tflops, gpu.bf16_tflops);
    for (const auto path : {&Gpu::fp8_tflops, &Gpu::fp4_tflops, &Gpu::int8_tflops}) {
      mix.*path = mix.*path && gpu.*path ? std::optional(lesser(*(mix.*path), *(gpu.*path))) : std::nullopt;
    }
  }
  for (const auto watts : {&Gpu::tdp_w, &Gpu::idle_w}) {
    double sum = 0;
    for (const Gpu& gpu : gpus) {
      sum += (gpu.*watts).value.value_or(0);
      if (!(gpu.*watts).value) mix.*watts = gpu.*watts;
    }
    if ((mix.*watts).value) (mix.*watts).value = sum / static_cast<double>(gpus.size());
  }
  mix.id = joined(ids, "+");
  mix.name = joined(ids, " + ");
  return mix;
}

Link link_of(const Catalog& catalog, const std::string& id, int gpus) {
  const Entry* entry = &catalog.entry(Kind::link, id);
  if (gpus > entry->number_or("max_gpus", gpus)) entry = &catalog.entry(Kind::link, entry->text("beyond"));
  return {.id = entry->id,
          .name = entry->text("name"),
          .bandwidth_gb_per_s = entry->figure("bandwidth_gb_per_s"),
          .latency_us = entry->figure("latency_us"),
          .mesh = entry->flag("mesh")};
}

/// The slowest of the GPUs' usual links, unless the box names one.
Link link_inside(const Catalog& catalog, const Entry& system, const std::vector<Entry>& gpus, int count) {
  if (!system.text("link").empty()) return link_of(catalog, system.text("link"), count);
  std::optional<Link> slowest;
  for (const Entry& gpu : gpus) {
    const Figure unknown{.name = gpu.id + ".link", .reason = "no link between GPUs is given for " + gpu.id};
    if (gpu.text("link").empty()) return {.bandwidth_gb_per_s = unknown, .latency_us = unknown};
    const Link link = link_of(catalog, gpu.text("link"), count);
    if (!slowest || link.bandwidth_gb_per_s.value < slowest->bandwidth_gb_per_s.value) slowest = link;
  }
  return *slowest;
}

Network network_of(const Catalog& catalog, const Entry& system) {
  const Figure nics{.value = system.number_or("nics", 1)};
  std::string fabric_id = system.text("fabric");
  // A cable such as Thunderbolt joins boxes with no NIC of its own.
  if (const Entry* cable = catalog.find(Kind::link, fabric_id)) {
    const Figure latency = cable->figure("latency_us");
    return {cable->id, cable->id, {.value = 1.0}, cable->figure("bandwidth_gb_per_s"), latency, latency};
  }
  if (system.text("nic").empty()) {
    if (!fabric_id.empty()) (void)catalog.entry(Kind::fabric, fabric_id);
    const Figure unknown{.name = "gpu.nic", .reason = "these nodes have no usual NIC; see `tokwatt catalog nics`"};
    return {"", fabric_id, nics, unknown, unknown, unknown};
  }
  const Entry& nic = catalog.entry(Kind::nic, system.text("nic"));
  if (fabric_id.empty()) fabric_id = nic.text("fabric");
  if (fabric_id.empty()) Figure::throw_missing(nic.id + ".fabric", "see `tokwatt catalog fabrics`");
  const Entry& fabric = catalog.entry(Kind::fabric, fabric_id);
  return {
      .nic = nic.id,
      .fabric = fabric.id,
      .nics_per_box = nics,
      .bandwidth_gb_per_s = lesser(nic.figure("bandwidth_gb_per_s"), fabric.figure("bandwidth_gb_per_s")),
      .latency_us = fabric.figure("latency_us"),
      .lone_gpu_latency_us = fabric.figure(fabric.has("lone_gpu_latency_us") ? "lone_gpu_latency_us" : "latency_us")};
}

/// What the user chose, as a preset would say it.
Entry as_entry(const HardwareChoice& choice) {
  Entry chosen{.kind = Kind::preset, .id = "hardware"};
  const auto name = [&](const char* field, const std::string& id) {
    if (!id.empty()) assign(chosen, field, id);
  };
  const auto count = [&](const char* field, std::optional<int> amount) {
    if (amount) assign(chosen, field, static_cast<double>(*amount));
  };
  name("box", choice.box);
  name("gpu", joined(choice.gpus, ","));
  name("link", choice.link);
  name("nic", choice.nic);
  name("fabric", choice.fabric);
  count("gpus", choice.gpus_per_box);
  count("boxes", choice.boxes);
  count("nics", choice.nics_per_box);
  return chosen;
}

/// Lays `changes` over `system`, dropping what held only for the parts that they replace.
void customise(Entry& system, const Entry& changes) {
  if (changes.has("gpu")) system.fields.erase("link");
  if (changes.has("gpu") || changes.has("link")) system.fields.erase("rack_gpus");
  if (changes.has("nic")) system.fields.erase("fabric");
  if (changes.has("gpu") || changes.number_or("gpus", system.number_or("gpus", 1)) != system.number_or("gpus", 1)) {
    system.fields.erase("power_w");
  }
  if (changes.has("power_w")) system.id = changes.id;
  system.overlay(changes);
}

}  // namespace

const Figure* Gpu::native_tflops(Format format) const {
  if (is_16_bit(format)) return &bf16_tflops;
  if (format == Format::int4) return nullptr;
  // AMD's FP4 units take only the MX block format.
  if (format == Format::nvfp4 && vendor == "amd") return nullptr;
  const std::optional<Figure>& path = format == Format::fp8    ? fp8_tflops
                                      : format == Format::int8 ? int8_tflops
                                                               : fp4_tflops;
  return path ? &*path : nullptr;
}

Entry Catalog::chosen_gpu(std::string_view name) const {
  Entry gpu = entry(Kind::gpu, name);
  gpu.overlay(chosen_gpu_);
  if (const std::string why = gpu.text("not_modelled"); !why.empty()) {
    throw InputError(
        formatted("{} is listed but not modelled: {}. Choose another GPU (`tokwatt catalog gpus`).", gpu.id, why));
  }
  return gpu;
}

Gpu Catalog::gpu(std::string_view name) const { return gpu_of(chosen_gpu(name)); }

Hardware Catalog::hardware(const HardwareChoice& choice) const {
  const Entry chosen = as_entry(choice);
  const Entry preset = choice.preset.empty() ? Entry{} : entry(Kind::preset, choice.preset);
  const std::string box = choice.box.empty() ? preset.text("box") : choice.box;
  Entry system = box.empty() ? Entry{.id = preset.id} : entry(Kind::box, box);
  if (choice.box.empty()) customise(system, preset);
  customise(system, chosen);

  std::string gpu_list = system.text("gpu");
  std::replace(gpu_list.begin(), gpu_list.end(), '+', ',');
  std::vector<Entry> parts;
  std::vector<Gpu> gpus;
  for (const std::string& id : split(gpu_list, ',')) gpus.push_back(gpu_of(parts.emplace_back(chosen_gpu(id))));
  if (gpus.empty()) throw InputError("no hardware is chosen. Pass --gpu or --preset (see `tokwatt catalog`).");
  const int boxes = static_cast<int>(system.number_or("boxes", preset.number_or("boxes", 1)));
  const int count = static_cast<int>(system.number_or("gpus", std::max<int>(1, gpus.size() / boxes)));
  if (count > parts.front().number_or("max_per_box", count)) {
    throw InputError(formatted("a node holds at most {} {}. Join several with --nodes.",
                               parts.front().number("max_per_box"), gpus.front().id));
  }
  if (static_cast<int>(gpus.size()) > count * boxes) {
    throw InputError(
        formatted("{} GPUs are named, but there is room for {}. Raise --gpus.", gpus.size(), count * boxes));
  }

  if (box.empty()) {
    // Bare GPUs take the network of their usual box, and its watts if they fill it.
    Entry usual = gpus.size() == 1 && !parts.front().text("box").empty() ? entry(Kind::box, parts.front().text("box"))
                                                                         : Entry{.id = system.id};
    if (parts.front().has("nic")) customise(usual, {.fields = {{"nic", parts.front().text("nic")}}});
    usual.fields["nics"] = std::min<double>(usual.number_or("nics", 1), count);
    system.fields.erase("gpu");
    system.fields["gpus"] = static_cast<double>(count);
    usual.fields.erase("link");
    customise(usual, system);
    system = std::move(usual);
  }

  Hardware hardware{.gpu = weakest(gpus),
                    .gpus_per_box = count,
                    .boxes = boxes,
                    .link = link_inside(*this, system, parts, count),
                    .network = network_of(*this, system),
                    .box_power_w = system.figure("power_w"),
                    .rack_gpus = static_cast<int>(system.number_or("rack_gpus", 0))};
  if (chosen.fields.empty()) hardware.id = preset.id;
  hardware.name = chosen.fields.empty() ? preset.text("name") : "";
  if (hardware.name.empty()) {
    hardware.name = gpus.size() == static_cast<std::size_t>(count) && count > 1
                        ? hardware.gpu.name
                        : formatted("{} x {}", count, hardware.gpu.name);
    if (boxes > 1) hardware.name = formatted("{} nodes of {}", boxes, hardware.name);
  }
  return hardware;
}

}  // namespace tokwatt::catalog
