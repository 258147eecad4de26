#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/json_fwd.hpp"
#include "load/endpoint.hpp"
#include "load/workload.hpp"
#include "run/patch.hpp"
#include "run/workload_file.hpp"

// Which server to load, and with what. Each takes a patch with its defaults, and throws InputError naming the flag.
namespace tokwatt::run {

/// What is asked of the server.
struct Work {
  load::Workload workload;  ///< without its seed, and without what the file holds
  std::optional<WorkloadFile> file;
};

/// Nothing if the patch names no server.
std::optional<load::Endpoint> endpoint_from(const RunPatch& patch);

Work work_from(const RunPatch& patch);

/// Whether answers may end before their length.
bool allows_eos(const RunPatch& patch);

/// What is added to every request, with its secrets hidden.
Json shown_extra_body(const RunPatch& patch);

/// Reads the dataset or trace, and adds to `warnings` what it left out.
load::Workload read_workload(const Work& work, std::uint64_t seed, std::vector<Warning>& warnings);

}  // namespace tokwatt::run
