#include "recording/run_draft.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/format.hpp"
#include "recording/folder.hpp"
#include "recording/store.hpp"

namespace tokwatt::recording {
namespace {

namespace fs = std::filesystem;

constexpr const char* draft_name = "run.sqlite.part";

/// SQLite's logs add to the name. A run's file of no bytes is what 0.1.0 left when it was killed.
bool is_of_draft(const fs::directory_entry& entry) {
  const std::string name = entry.path().filename();
  std::error_code error;
  return name.starts_with(draft_name) || (name == run_file_name && entry.file_size(error) == 0);
}

void remove_draft_files(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (is_of_draft(entry)) fs::remove(entry, ignored);
  }
}

void write_draft(const fs::path& draft, const RunInfo& info) {
  Store store = Store::create(Database::for_writing(draft));
  store.database().transaction([&] { store.put(info); });
  store.database().execute("PRAGMA journal_mode = WAL");
}

void publish_draft(const fs::path& folder) {
  std::error_code error;
  fs::rename(folder / draft_name, folder / run_file_name, error);
  if (error) throw RunError(formatted("cannot write in {}: {}.", folder.string(), error.message()));
  // A power cut must not take the new name away.
  if (const int descriptor = open(folder.c_str(), O_RDONLY | O_CLOEXEC); descriptor >= 0) {
    fsync(descriptor);
    close(descriptor);
  }
}

}  // namespace

bool is_free_for_a_run(const fs::path& folder) {
  std::error_code error;
  if (!fs::exists(folder, error)) return true;
  const fs::directory_iterator entries(folder, error);
  return !error && std::all_of(begin(entries), end(entries), is_of_draft);
}

void discard_draft(const fs::path& folder) {
  if (std::error_code error; !fs::is_directory(folder, error) || !is_free_for_a_run(folder)) return;
  const ClaimedFolder claimed(folder);
  remove_draft_files(folder);
}

void create_run_file(const fs::path& folder, const RunInfo& info) {
  try {
    write_draft(folder / draft_name, info);
    publish_draft(folder);
  } catch (...) {
    remove_draft_files(folder);
    throw;
  }
}

}  // namespace tokwatt::recording
