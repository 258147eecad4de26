#pragma once

#include "planner/cost/deployment.hpp"
#include "planner/engines/vllm.hpp"
