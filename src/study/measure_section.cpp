#include "study/measure_section.hpp"

#include <set>

#include "base/format.hpp"
#include "run/fields.hpp"

namespace tokwatt::study {
namespace {

const run::Field& field_for(const JsonNode& entry) {
  const std::string key(entry.key());
  const run::Field* field = run::field_named(key);
  const bool of_the_command = std::set<std::string>{"out", "resume", "json", "quiet"}.contains(key);
  if (of_the_command || (field != nullptr && field->is(run::site) && field->is(run::secret)))
    entry.refuse(formatted("pass --{} on the command line.", key));
  if (field == nullptr)
    entry.refuse(
        "there is no such setting. A protocol takes the flags of `tokwatt measure`, except those that only choose its "
        "output, such as --save-result.");
  if (field->is(run::chooses_levels)) entry.refuse("a study's levels come from its grid.");
  return *field;
}

run::RunPatch patch_in(const JsonNode& section) {
  if (section && !section.is_object()) section.refuse("it must hold pairs of 'key: value'.");
  run::RunPatch patch;
  for (const JsonNode& entry : section.children()) {
    const run::Field& field = field_for(entry);
    const std::vector<std::string> words = entry.words();
    if (words.empty()) entry.refuse("it needs a value.");
    if (!field.holds<run::RunPatch::Switch>() && lower_case(words.front()) == "false") {
      patch.cleared.push_back(field.flag());
      continue;
    }
    try {
      if (!field.given(patch)) field.set(patch, words);
    } catch (const InputError& error) {
      entry.refuse(error.what());
    }
  }
  return patch;
}

}  // namespace

run::RunPatch read_study_measure(const JsonNode& section) {
  run::RunPatch patch = patch_in(section);
  patch.cleared.clear();  // under it is only the published timing, which stays
  return patch;
}

run::RunPatch read_server_measure(const JsonNode& section) {
  run::RunPatch patch = patch_in(section);
  for (const JsonNode& entry : section.children()) {
    const run::Field& field = field_for(entry);
    if (field.is(run::whole_study)) entry.refuse(formatted("{} is the same for a whole study.", field.flag()));
  }
  return patch;
}

Places places_in(const JsonNode& section) {
  Places places;
  for (const JsonNode& entry : section.children()) places.emplace(field_for(entry).flag(), entry.place());
  return places;
}

}  // namespace tokwatt::study
