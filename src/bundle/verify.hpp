#pragma once

#include "bundle/contents.hpp"

namespace tokwatt::bundle {

struct Verification {
  Contents contents;  ///< as the recordings give it; without runs if one of them cannot be read
  int files = 0;      ///< whose hashes are right
  int figures = 0;    ///< that came out the same again
  std::vector<std::string> problems;
};

/// Checks each hash, and each value of each result against a new analysis. Throws InputError if it is no bundle.
Verification verify_bundle(const std::filesystem::path& zip);

}  // namespace tokwatt::bundle
