#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/catalog.hpp"
#include "planner/engines/vllm.hpp"
#include "planner/search/constant_set.hpp"
#include "planner/search/question.hpp"
#include "planner/serving/serving.hpp"

// From a request, with its gaps, to a deployment and a workload with none.
namespace tokwatt::planner {

/// A request with the files that it names already read, and its --set values applied.
struct Inputs {
  Question request;
  catalog::Catalog catalog;
  catalog::Model model;
  ConstantSet constants;
  std::shared_ptr<const workload::Spec> trace = {};  ///< of which only the trace is read
  std::optional<catalog::Entry> description = {};    ///< from which `model` was built, to build it in other formats
};

/// The catalog with the request's ID.FIELD settings.
catalog::Catalog with_settings(catalog::Catalog catalog, const Question& request);

std::optional<catalog::Format> weights_of(const Question& request);
int usual_gpus_per_box(const catalog::Catalog& catalog, const std::string& gpu);

catalog::Hardware hardware_of(const Question& request, const catalog::Catalog& catalog);
/// It may not use the hardware's GPUs exactly: layout_refusal() says so.
Layout layout_of(const Question& request, const catalog::Hardware& hardware);
MeanLoad workload_of(const Question& request);
/// The same with the trace, and with conversations cut to the model's context.
MeanLoad workload_of(const Inputs& inputs);

/// With vLLM's defaults for this GPU. Throws InputError for settings that vLLM would refuse on any hardware.
Settings settings_of(const Question& request, const catalog::Model& model, const catalog::Gpu& gpu,
                     const catalog::Catalog& catalog);

/// As asked, whether or not it would start.
Deployment deployment_of(const Question& request, const catalog::Model& model, const catalog::Catalog& catalog);

}  // namespace tokwatt::planner
