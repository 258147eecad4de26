#pragma once

#include <string>

#include "planner/engines/vllm.hpp"
#include "planner/search/question.hpp"
#include "planner/serving/serving.hpp"

// Command lines for a POSIX shell, with every word that needs it quoted.
namespace tokwatt::planner {

std::string plan_command(const Question& request);
/// The run that would check a plan.
std::string measure_command(const Deployment& deployment, const MeanLoad& workload);
/// The same, with the distributions, conversations and trace that `request` names.
std::string measure_command(const Deployment& deployment, const MeanLoad& workload, const Question& request);

}  // namespace tokwatt::planner
