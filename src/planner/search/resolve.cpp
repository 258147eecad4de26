#include "planner/search/resolve.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "planner/cost/release.hpp"
#include "planner/search/power_flags.hpp"
#include "planner/search/workload_flags.hpp"

namespace tokwatt::planner {
namespace {

std::vector<std::string> gpu_names(const std::string& list) {
  std::vector<std::string> names(1);
  for (const char letter : list) {
    if (letter == ',' || letter == '+') {
      names.emplace_back();
    } else if (letter != ' ') {
      names.back() += letter;
    }
  }
  return names;
}

int model_len_of(const Question& request, const catalog::Model& model) {
  const int needed = first_turn_len(request);
  if (request.max_model_len && model.max_context && *request.max_model_len > *model.max_context) {
    throw InputError(
        formatted("--max-model-len {} is more than the {} tokens that {} takes. Lower it, or if the model is run with "
                  "a longer context, say so with --set model.max_context={}.",
                  *request.max_model_len, *model.max_context, printable(model.id), *request.max_model_len));
  }
  const int length = request.max_model_len.value_or(model.max_context.value_or(ample_model_len(request)));
  if (needed > length) {
    throw InputError(formatted(
        "a request of {} tokens, with its answer, is longer than {} of {}, so the server would refuse it. Shorten "
        "--input-len or --output-len.",
        needed, request.max_model_len ? "--max-model-len" : "the model's context", length));
  }
  return length;
}

}  // namespace

catalog::Catalog with_settings(catalog::Catalog catalog, const Question& request) {
  for (const std::string_view setting : request.set) {
    const std::size_t equals = setting.find('=');
    if (equals != std::string_view::npos && setting.find('.') < equals)
      catalog.set(setting.substr(0, equals), setting.substr(equals + 1));
  }
  return catalog;
}

std::optional<catalog::Format> weights_of(const Question& request) {
  if (!request.weights || *request.weights == "auto") return std::nullopt;
  return catalog::format_named(*request.weights);
}

int usual_gpus_per_box(const catalog::Catalog& catalog, const std::string& gpu) {
  const catalog::Entry& entry = catalog.entry(catalog::Kind::gpu, gpu);
  const catalog::Entry* box = catalog.find(catalog::Kind::box, entry.text("box"));
  return static_cast<int>(entry.number_or("max_per_box", box != nullptr ? box->number_or("gpus", 1) : usual_box));
}

catalog::Hardware hardware_of(const Question& request, const catalog::Catalog& catalog) {
  if (!request.preset && !request.box && !request.gpu) {
    throw InputError("no hardware is chosen. Pass --gpu ID or --preset ID (`tokwatt catalog` lists them).");
  }
  catalog::HardwareChoice choice{.preset = request.preset.value_or(""),
                                 .box = request.box.value_or(""),
                                 .gpus_per_box = request.gpus,
                                 .boxes = request.boxes,
                                 .link = request.link.value_or(""),
                                 .nic = request.nic.value_or(""),
                                 .nics_per_box = request.nics,
                                 .fabric = request.fabric.value_or("")};
  if (request.gpu) choice.gpus = gpu_names(*request.gpu);
  constexpr double most_gpus = 65536;
  const double ranks = 1.0 * request.tp.value_or(1) * request.pp.value_or(1) * request.dp.value_or(1);
  if (std::max(ranks, 1.0 * request.gpus.value_or(1) * request.boxes.value_or(1)) > most_gpus) {
    throw InputError(formatted("the planner takes at most {} GPUs. Plan one replica, and multiply.", most_gpus));
  }
  if (!request.gpus && !request.preset && !request.box && ranks > 1) {
    const int count = static_cast<int>(ranks);
    const int room = usual_gpus_per_box(catalog, choice.gpus.front());
    choice.boxes = request.boxes.value_or((count + room - 1) / room);
    const int tp = request.tp.value_or(1);
    const int replica = tp * request.pp.value_or(1);
    // No replica that a box could hold is cut in two, and no TP group either.
    const auto cuts_nothing = [&](int per_box) {
      if (replica <= room) return per_box % replica == 0;
      return tp <= room ? per_box % tp == 0 && replica % per_box == 0 : tp % per_box == 0;
    };
    while (!request.boxes && (count % *choice.boxes != 0 || !cuts_nothing(count / *choice.boxes))) ++*choice.boxes;
    choice.gpus_per_box = (count + *choice.boxes - 1) / *choice.boxes;
  }
  return at_rated_power(catalog.hardware(choice), request);
}

Layout layout_of(const Question& request, const catalog::Hardware& hardware) {
  if (!request.tp && !request.pp && !request.dp) return {hardware.gpus_per_box, hardware.boxes, 1, request.ep};
  Layout layout{request.tp.value_or(1), request.pp.value_or(1), request.dp.value_or(1), request.ep};
  const int spare = std::max(hardware.gpus() / layout.gpus(), 1);
  if (!request.tp) {
    layout.tp = spare;
  } else if (!request.dp) {
    layout.dp = spare;
  } else if (!request.pp) {
    layout.pp = spare;
  }
  return layout;
}

Settings settings_of(const Question& request, const catalog::Model& model, const catalog::Gpu& gpu,
                     const catalog::Catalog& catalog) {
  if (request.prefill || request.decode)
    throw InputError(
        "only `tokwatt plan` takes --prefill and --decode. `tokwatt recommend --serving any` tries pools.");
  const EngineProfile& engine = engine_named(request.engine.value_or("vllm"));
  const StepLimits usual = engine.step_limits(gpu, 1);
  Settings settings{
      .kv = request.kv && *request.kv != "auto" ? catalog::format_named(*request.kv) : vllm_kv_format(model),
      .mtp = request.mtp.value_or(0),
      .max_model_len = model_len_of(request, model),
      .max_num_batched_tokens = request.max_num_batched_tokens.value_or(
          std::max({usual.max_num_batched_tokens, request.max_num_seqs.value_or(0), model.needs.whole_item_tokens})),
      .weight_only = request.weight_only,
      .cuda_graph_gib = request.cuda_graph_gib,
      .engine = engine.id};
  if (request.enable_prefix_caching && request.no_enable_prefix_caching)
    throw InputError("--enable-prefix-caching and --no-enable-prefix-caching are opposites. Give one of them.");
  if (request.enable_prefix_caching || request.no_enable_prefix_caching)
    settings.prefix_caching = request.enable_prefix_caching;
  if (request.engine_version) set_release(settings, *request.engine_version);
  settings.power_limit_w = power_limit_of(request, gpu, catalog);
  if (request.max_cudagraph_capture_size && engine.id != EngineId::vllm)
    throw InputError(formatted("--max-cudagraph-capture-size is vLLM's. Leave it out for {}.", engine.name));
  settings.graph_tokens = request.max_cudagraph_capture_size;
  settings.top_p = request.top_p.value_or(1) < 1;
  settings.api_server_count = request.api_server_count.value_or(1);
  settings.stream_interval = request.stream_interval.value_or(1);
  settings.kv_bytes_per_element = catalog.bytes_per_parameter(settings.kv);
  settings.gpu_memory_utilization = request.gpu_memory_utilization.value_or(engine.memory_share(gpu));
  settings.max_num_seqs = request.max_num_seqs.value_or(std::min(usual.max_num_seqs, settings.max_num_batched_tokens));
  const int least_tokens = engine.rules.prompts_first ? 1 : std::max(settings.max_num_seqs, 1 + settings.mtp);
  if (settings.max_num_batched_tokens < least_tokens) {
    throw InputError(
        formatted("--max-num-batched-tokens {} leaves no token for each of --max-num-seqs {} and its drafts, which "
                  "{} refuses. Raise it.",
                  settings.max_num_batched_tokens, settings.max_num_seqs, engine.name));
  }
  if (settings.mtp > 0 && model.mtp.empty()) {
    throw InputError(formatted(
        "{} has no MTP layer to draft with. Leave out --mtp, or if the checkpoint has one, pass --set model.mtp=true.",
        printable(model.id)));
  }
  return settings;
}

Deployment deployment_of(const Question& request, const catalog::Model& model, const catalog::Catalog& catalog) {
  Deployment deployment{.model = model, .hardware = hardware_of(request, catalog)};
  const catalog::Hardware& hardware = deployment.hardware;
  deployment.layout = layout_of(request, hardware);
  // A pipeline through all of a rack's nodes would serve a tenth as much.
  if (request.preset && hardware.rack_gpus > 0 && !request.tp && !request.pp && !request.dp) {
    deployment.layout = model.has_experts() ? Layout{1, 1, hardware.gpus(), true}
                                            : Layout{hardware.gpus_per_box, 1, hardware.boxes, request.ep};
  }
  deployment.settings = settings_of(request, model, deployment.hardware.gpu, catalog);
  return deployment;
}

}  // namespace tokwatt::planner
