#pragma once

#include "planner/api/documents.hpp"
#include "planner/calibration.hpp"
#include "planner/compare.hpp"
#include "planner/curves.hpp"
