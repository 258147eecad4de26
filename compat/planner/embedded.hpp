#pragma once

#include "planner/search/embedded.hpp"
