#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "analysis/result.hpp"

// The one list of a level's conditions. docs/verdict.md explains each.
namespace tokwatt::analysis {

/// What a level must have for a condition to be judged.
enum class Needs { nothing, windows, sensor };

/// Which of a level's measurements a failure makes unfit for calibration.
enum class Spoils { neither, power, speed_and_power };

struct ConditionKind {
  std::string_view name;
  std::string_view failure;  ///< what to call it when it is not met, since its name says the opposite
  Needs needs;
  Spoils spoils;
  std::string_view otherwise;  ///< why it went unjudged, in a level that has what it needs
};

inline constexpr std::array<ConditionKind, 18> condition_kinds{{
    {"complete", "incomplete", Needs::nothing, Spoils::neither, "the level's end is not recorded"},
    {"warmed_up", "not warmed up", Needs::nothing, Spoils::neither, "the warm-up never ended"},
    {"no_fault", "a fault occurred", Needs::nothing, Spoils::speed_and_power, "the level's events are not recorded"},
    {"load_built_up", "the load never built up", Needs::windows, Spoils::speed_and_power, "no request is recorded"},
    {"requests_succeeded", "requests did not succeed", Needs::windows, Spoils::speed_and_power,
     "no request is recorded"},
    {"queue_not_growing", "overloaded", Needs::windows, Spoils::speed_and_power, "no request arrived in the windows"},
    {"client_on_schedule", "the client sent late", Needs::windows, Spoils::speed_and_power,
     "the times of sending were not recorded"},
    {"tokens_received", "no tokens received", Needs::windows, Spoils::speed_and_power, "no token is recorded"},
    {"token_counts_agree", "token counts disagree", Needs::windows, Spoils::speed_and_power,
     "there is only one count of the tokens"},
    {"no_stall", "the server stalled", Needs::windows, Spoils::speed_and_power,
     "no answer ended, to show the server's usual pace"},
    {"no_other_client", "another client used the server", Needs::windows, Spoils::speed_and_power,
     "the server's /metrics gave no count of tokens"},
    {"sensor_continuous", "gaps in the sensor's readings", Needs::sensor, Spoils::power, "the sensor gave no readings"},
    {"window_long_enough", "window too short", Needs::sensor, Spoils::power,
     "the sensor gave too few readings to show its period"},
    {"readings_plausible", "implausible readings", Needs::sensor, Spoils::power,
     "the sensor gave no readings for the windows"},
    {"metered_devices_serve", "the metered devices are not serving", Needs::sensor, Spoils::power,
     "no idle baseline and readings to compare the power with"},
    {"no_co_tenant", "another process shared the GPU", Needs::sensor, Spoils::speed_and_power,
     "the sensor listed no process on the metered devices"},
    {"projection_possible", "cannot be projected", Needs::sensor, Spoils::neither, "there is no J/token to project"},
    {"stable", "unstable", Needs::sensor, Spoils::neither, "there is no J/token to compare"},
}};

/// "overloaded" for queue_not_growing.
std::string_view failure_name(std::string_view condition);

/// Puts the conditions in the order of the list, and names every one that nothing judged as unchecked.
void list_every_condition(LevelResult& result, bool has_sensor);

/// The detail of the first failed condition that spoils exactly this.
std::optional<std::string> failure_that(Spoils spoils, const LevelResult& result);

}  // namespace tokwatt::analysis
