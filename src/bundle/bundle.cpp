#include "bundle/bundle.hpp"

#include <algorithm>
#include <cctype>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/json.hpp"
#include "base/version.hpp"
#include "bundle/recording_copy.hpp"
#include "bundle/scratch_folder.hpp"
#include "bundle/zip.hpp"

namespace tokwatt::bundle {
namespace {

namespace fs = std::filesystem;

/// Of the source's folder, in letters that every system can unpack.
std::string portable_name(const fs::path& source) {
  const fs::path path = fs::canonical(source);
  std::string name = (fs::is_directory(path) ? path : path.parent_path()).filename().string().substr(0, 80);
  const auto odd = [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '.' && letter != '_'; };
  std::ranges::replace_if(name, odd, '-');
  return name.empty() ? "run" : name;
}

bool is_run(const fs::path& source) {
  return source.extension() == ".sqlite" || fs::exists(source / recording::run_file_name);
}

}  // namespace

Contents write_bundle(const std::vector<std::string>& sources, const recording::ImportOptions& options, bool redacting,
                      const fs::path& zip) {
  const ScratchFolder scratch;
  const fs::path& root = scratch.path();
  Contents contents{version(), redacting};
  for (const std::string& source : sources) {
    const auto recording = recording::open_stored_recording(source, options);
    const std::string name =
        "runs/" + (redacting ? formatted("run-{}", contents.runs.size() + 1) : portable_name(source));
    std::string folder = name;
    for (int copy = 2; fs::exists(root / folder); ++copy) folder = formatted("{}-{}", name, copy);
    copy_recording(*recording, is_run(source), redacting, root / folder);
    contents.runs.push_back({folder});
  }
  for (const auto& [name, document] : derive_documents(root, contents))
    write_file(root / name, json_text(document) + "\n");
  std::string hashes;
  for (const auto& [name, hash] : hashes_of(root)) hashes += formatted("{}  {}\n", hash, name);
  write_file(root / hashes_name, hashes);
  pack_folder(root, zip);
  return contents;
}

}  // namespace tokwatt::bundle
