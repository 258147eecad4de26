#pragma once

#include <string>
#include <vector>

#include "catalog/hf_families.hpp"
#include "catalog/storage.hpp"

namespace tokwatt::catalog {

/// A matrix that a quantiser may treat apart from its neighbours.
struct NamedMatrix {
  std::vector<std::string> spellings;  ///< from its layer on, alone or fused with others: "mlp.gate_up_proj"
  double parameters = 0;               ///< only its ratio to the others of its part counts
};

/// The matrices of one part of a layer with these letters; none if it lacks the part. Of the routed experts, those of
/// number `expert`.
std::vector<NamedMatrix> matrices_of(Part part, char mixer, char ffn, int expert, const Entry& model,
                                     const Family& family);

}  // namespace tokwatt::catalog
