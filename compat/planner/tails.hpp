#pragma once

#include "planner/serving.hpp"
#include "planner/serving/tails.hpp"
