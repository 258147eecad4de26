#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json_fwd.hpp"

// What a bundle holds beside its recordings. All of it follows from them, so `verify` works it out again.
namespace tokwatt::bundle {

inline constexpr int bundle_format = 1;
inline constexpr const char* manifest_name = "manifest.json";
inline constexpr const char* hashes_name = "SHA256SUMS";

struct BundledRun {
  std::string folder;
  std::string model;
  bool valid = false;
  bool simulated = false;
  std::optional<std::string> command;
};

struct Contents {
  std::string tokwatt_version;  ///< that made the bundle
  bool redacted = false;
  std::vector<BundledRun> runs;
};

/// The JSON files of the bundle at `root`, by path. It fills in each of `contents.runs` from its `folder`.
std::map<std::string, Json> derive_documents(const std::filesystem::path& root, Contents& contents);

/// As in the manifest.
Json runs_json(const std::vector<BundledRun>& runs);

/// Of every file but the list itself, by path.
std::map<std::string, std::string> hashes_of(const std::filesystem::path& root);

}  // namespace tokwatt::bundle
