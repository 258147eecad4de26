#pragma once

namespace tokwatt {

inline constexpr double joules_per_kwh = 3.6e6;

}  // namespace tokwatt
