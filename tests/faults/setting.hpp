#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "run/level_spec.hpp"
#include "simulator/engine.hpp"
#include "workload/spec.hpp"

namespace tokwatt::faults {

/// A load, and how it is measured.
struct Job {
  std::string name;
  std::string input = "256";  ///< these two as --input-len takes them
  std::string output = "256";
  double burstiness = 1;
  run::LevelSpec level;
  std::string turns = "1";
  std::string think = "0";
  std::string context = "0";
  int kv_blocks = simulator::EngineSpec{}.kv_blocks;
};

const std::vector<Job>& jobs();

/// Loads of conversations, each behind the gate and in one window of 720 s.
const std::vector<Job>& conversation_jobs();

/// The published rule fails about half of these by the noise of their arrivals, and says so.
const Job& job_of_few_arrivals();

enum class SensorKind {
  nvml,         ///< power and a counter, ten times a second
  smi_log,      ///< power alone, twice a second, and no known limit
  whole_watts,  ///< power alone, rounded, once a second
  exporter,     ///< power and a counter, once a second
};

/// All that a run and its twin share.
struct Setting {
  const Job* job = nullptr;
  std::uint64_t seed = 0;
  SensorKind sensor = SensorKind::nvml;
  simulator::EngineSpec engine;

  [[nodiscard]] bool has_counter() const { return sensor == SensorKind::nvml || sensor == SensorKind::exporter; }
  [[nodiscard]] workload::Spec workload() const;
};

/// Draws the sensor, and the way in which the server counts.
Setting draw_setting(const Job& job, std::uint64_t seed);

}  // namespace tokwatt::faults
