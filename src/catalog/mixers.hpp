#pragma once

#include "catalog/entry.hpp"
#include "catalog/model.hpp"
#include "catalog/storage.hpp"

namespace tokwatt::catalog {

/// Gives `layer` the cache, state and weights of the mixer that `letter` stands for in the field "mixers".
/// A sparse latent layer without its `own_indexer` reads the entries that an earlier layer chose.
void add_mixer(LayerGroup& layer, char letter, const Entry& description, const LayerStorage& storage,
               bool own_indexer = true);

}  // namespace tokwatt::catalog
