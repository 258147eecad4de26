// Written against 0.1.0. Each part stands right after its header, so that no later one can supply its names.
#include <cstdio>

#include "catalog/json_node.hpp"

static bool json_node() {
  const tokwatt::catalog::JsonDocument document(R"({"layers": 28, "limit": Infinity, "kinds": ["a", "b"]})", "text");
  const tokwatt::catalog::JsonNode root = document.root();
  return root.first_of({"depth", "layers"}).number() == 28 && !root["limit"].number() && !root["absent"] &&
         root["kinds"].is_list() && root["kinds"].children().back().text() == "b";
}

#include "planner/request.hpp"

namespace planner = tokwatt::planner;

static planner::Request request() {
  planner::Request asked{.model = "qwen2.5-7b", .gpu = "h100-sxm"};
  planner::set_field(asked, "concurrency", "8");
  return planner::overlaid(asked, planner::Request{.input_len = 512});
}

#include "planner/deployment.hpp"

static bool refusals(planner::Deployment deployment) {
  const bool starts = !planner::layout_refusal(deployment) && !planner::layout_doubt(deployment);
  deployment.layout.tp = 3;
  return starts && planner::layout_refusal(deployment);
}

#include "planner/step.hpp"

static bool engine(const planner::Deployment& deployment, const planner::Constants& constants) {
  const planner::Engine stepper(deployment, constants);
  return stepper.step({.decodes = 64, .context = 512}).seconds > stepper.step({.decodes = 1, .context = 512}).seconds;
}

#include "planner/serving.hpp"

static bool serving(const planner::Deployment& deployment, const planner::Constants& constants) {
  const planner::Workload workload{512, 128, 8};
  return planner::serve(deployment, constants, workload).output_tokens_per_s > 0 &&
         planner::max_rate(deployment, constants, workload) > 0 &&
         planner::prefill_cost(planner::Engine(deployment, constants), 512).seconds > 0;
}

#include "planner/tails.hpp"

static bool tails(const planner::Deployment& deployment, const planner::Constants& constants) {
  const planner::Tails model(deployment, constants, planner::Workload{});
  return model.highest_rate({.ttft_s = 0.5}, 0.99) > 0 && model.attainment(1, {.ttft_s = 0.5}) > 0.99;
}

#include "planner/commands.hpp"

static bool commands(const planner::Deployment& deployment) {
  return planner::command_line({"echo", "two words"}) == "echo 'two words'" && planner::server_count(deployment) == 1 &&
         planner::vllm_serve_command(deployment).starts_with("vllm serve") &&
         planner::plan_command(request()).starts_with("tokwatt plan") &&
         planner::measure_command(deployment, planner::Workload{}).starts_with("tokwatt measure");
}

#include "planner/servers.hpp"

static bool servers(const planner::Inputs& inputs) {
  const std::vector<planner::Server> found = planner::candidate_servers(inputs);
  return !found.empty() && found.front().layout.gpus() >= 1;
}

#include "planner/plan.hpp"

static bool planned(const planner::Inputs& inputs) {
  const planner::Workload workload = planner::plan(inputs).workload;
  return workload.input_len == 512 && workload.concurrency == 8;
}

#include "planner/service.hpp"

static bool service() {
  const std::string answer = planner::Service().answer(R"({"op": "plan", "model": "qwen2.5-7b", "gpu": "h100-sxm"})");
  return answer.find("tpot_ms") != std::string::npos;
}

#include "analysis/result.hpp"

namespace analysis = tokwatt::analysis;

static bool figures() {
  const analysis::Service served = analysis::LevelResult{}.service;
  return served.requests.total() == 0;
}

#include "analysis/level.hpp"

static bool trial() {
  analysis::Trial (*volatile const judge)(const tokwatt::LevelData&, tokwatt::Span, const tokwatt::Targets&) =
      analysis::judge_trial;
  return judge != nullptr && analysis::Trial{.keeps_up = true, .meets_targets = true}.sustained();
}

int main() {
  const auto catalog = tokwatt::catalog::Catalog::built_in();
  const planner::Inputs inputs{request(), catalog, catalog.model("qwen2.5-7b", {}),
                               planner::shipped_constants("default")};
  const planner::Deployment deployment = planner::startable_deployment(inputs);
  const planner::Constants& constants = inputs.constants.values;
  const std::pair<const char*, bool> parts[] = {{"json_node", json_node()},
                                                {"refusals", refusals(deployment)},
                                                {"engine", engine(deployment, constants)},
                                                {"serving", serving(deployment, constants)},
                                                {"tails", tails(deployment, constants)},
                                                {"commands", commands(deployment)},
                                                {"servers", servers(inputs)},
                                                {"plan", planned(inputs)},
                                                {"service", service()},
                                                {"figures", figures()},
                                                {"trial", trial()}};
  for (const auto& [name, works] : parts) {
    if (works) continue;
    std::fprintf(stderr, "%s gave a wrong answer\n", name);
    return 1;
  }
  std::puts("every old name works");
}
