#include "cli/program.hpp"

#include <malloc.h>

#include <algorithm>
#include <csignal>
#include <exception>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/json.hpp"
#include "cli/output.hpp"
#include "cli/safe_errors.hpp"
#include "planner/api/documents.hpp"

namespace tokwatt::cli {

int exit_status_of(const std::vector<std::string>& arguments, const std::function<Exit()>& work) {
  // A closed socket or a file-size limit must come back as an error from the write, not end the process.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // The analysis makes and drops many long lists. Left to itself, glibc would fault each one's pages in afresh.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
  try {
    return static_cast<int>(work());
  } catch (const std::exception& error) {
    const bool missing = dynamic_cast<const MissingValue*>(&error) != nullptr;
    const bool bad_input = dynamic_cast<const InputError*>(&error) != nullptr;
    const std::string message = without_url_secrets(error.what());
    print_note(formatted("{}{}", missing ? "" : "error: ", message));
    if (std::ranges::count(arguments, "--json") > 0) {
      Json failure = planner::failure_json(error);
      failure["error"]["message"] = message;
      if (!bad_input) failure["error"]["kind"] = "could_not_run";
      print_json_unless_printed(failure);
    }
    return static_cast<int>(bad_input ? Exit::bad_input : Exit::could_not_run);
  }
}

}  // namespace tokwatt::cli
