#pragma once

#include <gtest/gtest.h>

#include <string>

#include "base/format.hpp"
#include "catalog/catalog.hpp"
#include "catalog/hf_config.hpp"

namespace tokwatt::catalog {

inline constexpr double gib = 1 << 30;

inline const Catalog& shipped() {
  static const Catalog catalog = Catalog::built_in();
  return catalog;
}

/// A small invented model of the family. Later keys replace earlier ones.
inline std::string config(const std::string& model_type, const std::string& more = "") {
  return formatted(R"({{"model_type": "{}", "num_hidden_layers": 4, "hidden_size": 64, "num_attention_heads": 8,
                        "num_key_value_heads": 2, "intermediate_size": 256, "vocab_size": 1000,
                        "max_position_embeddings": 4096{}{}}})",
                   model_type, more.empty() ? "" : ",", more);
}

inline Model read(const std::string& text, std::optional<Format> weights = {}, const std::string& beside = "") {
  return shipped().model(read_model_file(text, "config.json", beside), weights);
}

// Of config("llama").
inline constexpr double attention = 2 * 64 * 64 + 2 * 64 * 16;
inline constexpr double mlp = 3 * 64 * 256;
inline constexpr double unquantised = 2 * 64 * 1000 + 9 * 64;

/// What one request holds on one rank.
inline double cache_bytes(const Model& model, double context, double bytes_per_element = 2, int tp = 1) {
  double bytes = 0;
  for (const LayerGroup& layer : model.layers)
    bytes += layer.count * layer.attention.bytes_kept(context, bytes_per_element, tp);
  return bytes;
}

/// Whether the action throws an Error whose message holds `words`.
template <typename Error = InputError, typename Action>
testing::AssertionResult refuses(const Action& action, const std::string& words) {
  try {
    (void)action();
  } catch (const Error& error) {
    if (std::string(error.what()).find(words) != std::string::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace tokwatt::catalog
