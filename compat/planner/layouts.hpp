#pragma once

#include "planner/resolve.hpp"
#include "planner/search/layouts.hpp"
