#pragma once

#include <string>
#include <vector>

#include "catalog/hf_shape.hpp"

// What a config.json holds beside the language model.
namespace tokwatt::catalog {

/// Counts the encoders. One that cannot be counted is left as an unknown, and any other part is noted.
void read_other_parts(Entry& model, const HfConfig& config);

/// Adds a clause to what every plan for the model warns of.
void note_not_understood(Entry& model, const std::string& clause);

/// The first few of a file's names, for a message.
std::string some_of(std::vector<std::string> names);

}  // namespace tokwatt::catalog
