#include "bundle/verify.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>
#include <sstream>
#include <tuple>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/json.hpp"
#include "base/json_node.hpp"
#include "base/version.hpp"
#include "bundle/scratch_folder.hpp"
#include "bundle/zip.hpp"
#include "recording/capture.hpp"

namespace tokwatt::bundle {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_problems = 50;
constexpr std::size_t longest_hash_list_bytes = 4 * mebibyte;

Contents stated_contents(const fs::path& root, const fs::path& zip) {
  const std::string origin = formatted("{} in {}", manifest_name, zip.string());
  const Json json =
      fs::is_regular_file(root / manifest_name) ? parse_json(read_file(root / manifest_name), origin) : Json();
  const JsonSource source{origin, &json};
  const JsonNode manifest = JsonNode::root_of(source);
  if (manifest["format"].text() != "tokwatt-bundle")
    throw InputError(formatted("{} is not a bundle: it has no {} of tokwatt's.", zip.string(), manifest_name));
  if (manifest["version"].number() > bundle_format) manifest["version"].refuse("it needs a newer tokwatt.");
  Contents contents{manifest["tokwatt_version"].text(), manifest["redacted"].flag() == true};
  for (const JsonNode& run : manifest["runs"].children()) {
    const std::string folder = run["folder"].text();
    const fs::path name = fs::path(folder).filename();
    if (folder != "runs/" + name.string() || name.empty() || name == ".." || name == ".")
      run["folder"].refuse("it must be a folder in runs/.");
    if (std::ranges::count(contents.runs, folder, &BundledRun::folder) > 0) run["folder"].refuse("it is listed twice.");
    contents.runs.push_back({folder});
    if (contents.runs.size() > max_files) manifest["runs"].refuse("there are more than a bundle can hold.");
  }
  if (contents.runs.empty()) manifest["runs"].refuse("a bundle holds at least one.");
  return contents;
}

void check_hashes(const fs::path& root, Verification& found) {
  std::map<std::string, std::string> hashes = hashes_of(root);
  const fs::path list = root / hashes_name;
  std::istringstream lines(fs::is_regular_file(list) ? read_file(list, longest_hash_list_bytes) : "");
  for (std::string hash, name; lines >> hash >> name;) {
    if (name.starts_with('*')) name.erase(0, 1);  // as `sha256sum --binary` writes it
    const auto file = hashes.extract(name);
    if (file && file.mapped() == hash) {
      ++found.files;
    } else {
      found.problems.push_back(formatted("{} {}.", printable(name), file ? "does not match its hash" : "is missing"));
    }
  }
  for (const auto& [name, hash] : hashes) found.problems.push_back(formatted("{} has no hash.", printable(name)));
}

/// Another machine's mathematical library may round otherwise.
bool is_same_value(const Json& stated, const Json& recomputed) {
  if (!stated.is_number() || !recomputed.is_number_float()) return stated == recomputed;
  return std::abs(stated.get<double>() - recomputed.get<double>()) <=
         1e-12 * std::max(1.0, std::abs(recomputed.get<double>()));
}

/// Its bundles lack the fields that were added since. No release before 0.2.0 wrote any.
bool is_earlier_release(const std::string& stated) {
  return strverscmp(stated.c_str(), "0.2.0") >= 0 && strverscmp(stated.c_str(), version()) < 0;
}

std::size_t names_in(const std::string& json) {
  std::size_t names = 0;
  const auto count = [&](int, nlohmann::json::parse_event_t event, const nlohmann::json&) {
    names += event == nlohmann::json::parse_event_t::key ? 1 : 0;
    return true;
  };
  std::ignore = nlohmann::json::parse(json, count);
  return names;
}

void compare_values(const Json& stated, const Json& recomputed, const std::string& place, Verification& found) {
  const auto shown = [](const Json& value) {
    return value.is_array() ? formatted("a list of {}", value.size()) : printable(json_text(value, -1), 80);
  };
  if (stated.is_object() && recomputed.is_object()) {
    for (const auto& [key, value] : recomputed.items()) {
      if (stated.contains(key)) {
        compare_values(stated[key], value, formatted("{}/{}", place, key), found);
      } else if (!is_earlier_release(found.contents.tokwatt_version)) {
        found.problems.push_back(formatted("{}/{} is missing.", place, printable(key)));
      }
    }
    for (const auto& [key, value] : stated.items()) {
      if (!recomputed.contains(key))
        found.problems.push_back(formatted("{}/{} does not come from the recording.", place, printable(key)));
    }
  } else if (stated.is_array() && recomputed.is_array() && stated.size() == recomputed.size()) {
    for (std::size_t at = 0; at < stated.size(); ++at)
      compare_values(stated[at], recomputed[at], formatted("{}/{}", place, at), found);
  } else if (!is_same_value(stated, recomputed)) {
    found.problems.push_back(
        formatted("{} is {}, but the recording gives {}.", place, shown(stated), shown(recomputed)));
  } else if (stated.is_number()) {
    ++found.figures;
  }
}

/// A file that nothing checks could say anything.
void check_for_other_files(const fs::path& root, const std::map<std::string, Json>& documents, Verification& found) {
  std::set<std::string> known{hashes_name};
  for (const BundledRun& run : found.contents.runs) {
    const std::string database = run.folder + "/" + recording::run_file_name;
    known.insert(database);
    if (fs::exists(root / database)) continue;
    for (const char* name : {recording::outline_file_name, "telemetry.csv", "other-devices.csv", "requests.csv",
                             "tokens.csv", "server-metrics.csv"})
      known.insert(run.folder + "/" + name);
  }
  for (const std::string& name : files_under(root)) {
    if (!known.contains(name) && !documents.contains(name))
      found.problems.push_back(formatted("{} is no part of a bundle.", printable(name)));
  }
}

void check_documents(const fs::path& root, Verification& found) {
  const std::map<std::string, Json> documents = derive_documents(root, found.contents);
  for (const auto& [name, document] : documents) {
    const std::string text = read_file(root / name);
    const Json stated = parse_json(text, name);
    // A program takes the last of two values, and a person the first.
    if (names_in(text) != names_in(json_text(stated))) found.problems.push_back(name + " gives a field twice.");
    // Through text, as the stated one came: that turns an infinity into null, and mends bytes that are not UTF-8.
    compare_values(stated, parse_json(json_text(document), name), name + "#", found);
  }
  check_for_other_files(root, documents, found);
}

}  // namespace

Verification verify_bundle(const fs::path& zip) {
  const ScratchFolder scratch;
  const fs::path& root = scratch.path();
  unpack_into(zip, root);
  Verification found{stated_contents(root, zip)};
  try {
    check_hashes(root, found);
    check_documents(root, found);
  } catch (const InputError& error) {
    std::string message = error.what();
    const std::string prefix = root.string() + "/";
    if (const std::size_t at = message.find(prefix); at != std::string::npos) message.erase(at, prefix.size());
    found.problems.push_back(printable(message, 1000));
    found.contents.runs.clear();
  }
  if (const std::size_t count = found.problems.size(); count > most_problems) {
    found.problems.resize(most_problems);
    found.problems.push_back(formatted("And {} more.", count - most_problems));
  }
  return found;
}

}  // namespace tokwatt::bundle
