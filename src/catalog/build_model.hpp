#pragma once

#include <string>

#include "catalog/entry.hpp"
#include "catalog/model.hpp"
#include "catalog/storage.hpp"

namespace tokwatt::catalog {

/// A letter for each layer, as the fields "mixers" and "ffns" spell them.
struct LayerLetters {
  std::string mixers;
  std::string ffns;
};

LayerLetters layer_letters(const Entry& description);

/// The one layer of an MTP module repeats the model's last attention and last MLP.
LayerLetters mtp_letters(const LayerLetters& letters);

/// Counts a described model layer by layer. Throws MissingValue for a figure that it needs and lacks.
Model build_model(Entry description, const FormatSizes& sizes);

}  // namespace tokwatt::catalog
