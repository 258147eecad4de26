#include "recording/gpu_choice.hpp"

#include <strings.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/format.hpp"

namespace tokwatt::recording {
namespace {

using Gpus = std::vector<Device*>;

std::string listing(const Gpus& gpus) {
  constexpr std::size_t most_shown = 32;
  std::string text;
  for (std::size_t at = 0; at < std::min(gpus.size(), most_shown); ++at) {
    const Device& gpu = *gpus[at];
    const std::string place = (gpu.host.empty() ? "" : gpu.host + ":") + (gpu.index ? std::to_string(*gpu.index) : "");
    text += "\n  " + printable(formatted("{}  {}  {}", place, gpu.uuid, gpu.name));
  }
  return gpus.size() > most_shown ? text + formatted("\n  and {} more", gpus.size() - most_shown) : text;
}

Gpus matching(Gpus gpus, const auto& matches) {
  std::erase_if(gpus, [&](const Device* gpu) { return !matches(*gpu); });
  return gpus;
}

Gpus named_by(const Gpus& gpus, const std::string& word) {
  Gpus found = matching(
      gpus, [&](const Device& gpu) { return word == "all" || lower_case(word) == lower_case(gpu.host) + ":all"; });
  if (!found.empty()) return found;
  found = matching(gpus, [&](const Device& gpu) {
    const bool by_index = gpu.index && (word == std::to_string(*gpu.index) ||  //
                                        lower_case(word) == formatted("{}:{}", lower_case(gpu.host), *gpu.index));
    return by_index || strcasecmp(word.c_str(), gpu.uuid.c_str()) == 0;
  });
  // Shorter beginnings could be taken for an index.
  if (found.empty() && word.size() >= 8) {
    found = matching(gpus,
                     [&](const Device& gpu) { return strncasecmp(word.c_str(), gpu.uuid.c_str(), word.size()) == 0; });
  }
  if (found.empty()) throw InputError(formatted("--gpu '{}' is none of these GPUs:{}", printable(word), listing(gpus)));
  if (found.size() > 1) {
    throw InputError(formatted("--gpu '{}' fits {} GPUs. Give whole UUIDs, or HOST:INDEX:{}", printable(word),
                               found.size(), listing(found)));
  }
  return found;
}

}  // namespace

void choose_gpus(std::vector<Device>& devices, const std::vector<std::string>& words) {
  Gpus gpus;
  for (Device& device : devices) {
    if (device.kind == DeviceKind::gpu) gpus.push_back(&device);
  }
  if (gpus.empty() && !words.empty()) throw InputError("--gpu was given, but there is no GPU to choose from.");
  if (gpus.size() > 1 && words.empty()) {
    throw InputError(
        formatted("{} GPUs found and none chosen. Pass --gpu with the UUIDs that the server uses (see "
                  "`tokwatt doctor`), or --gpu all:{}",
                  gpus.size(), listing(gpus)));
  }
  for (Device* gpu : gpus) gpu->metered = words.empty();
  for (const std::string& word : words) {
    for (Device* gpu : named_by(gpus, word)) gpu->metered = true;
  }
}

}  // namespace tokwatt::recording
