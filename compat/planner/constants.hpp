#pragma once

#include "planner/cost/constants.hpp"
