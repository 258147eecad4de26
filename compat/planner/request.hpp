#pragma once

#include "planner/search/question.hpp"

namespace tokwatt::planner {

using Request = Question;

}  // namespace tokwatt::planner
