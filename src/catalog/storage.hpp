#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/entry.hpp"
#include "catalog/model.hpp"

namespace tokwatt::catalog {

/// The parts of a layer that checkpoints quantise separately.
enum class Part { attention, output, mlp, shared, expert };

inline constexpr std::array all_parts{Part::attention, Part::output, Part::mlp, Part::shared, Part::expert};

/// The model field that gives the part's format: "attention_format".
std::string_view field_of(Part part);

/// Ends a format's name where the weights alone are quantised.
inline constexpr std::string_view weight_only_suffix = "/a16";

/// Stands between a format's name and its bytes per parameter, where they are not the usual: "int4@0.5625".
inline constexpr char size_mark = '@';

/// How some weights are stored.
struct Storage {
  Format format = Format::bf16;
  bool weight_only = false;
  double bytes_per_parameter = 2;

  [[nodiscard]] Weights of(double parameters, int max_shards = 0) const {
    return {parameters, parameters * bytes_per_parameter, format, weight_only, max_shards};
  }
  bool operator==(const Storage&) const = default;
};

struct LayerStorage {
  std::array<Storage, all_parts.size()> parts;
  Storage plain;  ///< Norms, routers and whatever else no recipe quantises.

  const Storage& operator[](Part part) const { return parts[static_cast<std::size_t>(part)]; }
  bool operator==(const LayerStorage&) const = default;
};

/// Bytes per parameter, indexed by Format.
using FormatSizes = std::array<double, all_formats.size()>;

/// The format of every part of a described model.
class Recipe {
 public:
  Recipe(const Entry& description, const FormatSizes& sizes);

  [[nodiscard]] LayerStorage layer(int index) const;
  /// The MTP module's, which is that of the last layer unless the description says otherwise.
  [[nodiscard]] LayerStorage mtp(int last_layer) const;

  Storage main;
  Storage plain;
  Storage lm_head;
  Storage embedding;

 private:
  std::array<std::vector<Storage>, all_parts.size()> cycles_;
  std::vector<Storage> mtp_parts_;
};

/// The description's main format.
Format main_format(const Entry& description);

/// Rewrites the description's formats as those of a build in `weights`; the checkpoint's own format changes nothing.
void requantise(Entry& description, Format weights);

}  // namespace tokwatt::catalog
