#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "load/workload.hpp"
#include "replay/files.hpp"
#include "run/patch.hpp"

namespace tokwatt::run {

/// The user's own requests.
struct WorkloadFile {
  std::string path;
  bool timed = false;             ///< a trace, and not a dataset of prompts
  bool lengths_replaced = false;  ///< --output-len outranks the file's lengths
  bool pauses_replaced = false;   ///< and --think-time its pauses
  bool turns_limited = false;     ///< by --turns
  replay::Options options;
};

/// The file that the patch names, to be sent as `workload` says. Throws InputError for flags that do not go with it.
std::optional<WorkloadFile> file_from(const RunPatch& patch, const load::Workload& workload);

/// Adds to `warnings` what it leaves out.
void read_file_into(load::Workload& workload, const WorkloadFile& file, std::vector<Warning>& warnings);

/// Differs if a file's requests do.
std::string hash_of_requests(const workload::Spec& spec);

}  // namespace tokwatt::run
