#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tokwatt::load {

inline constexpr int smallest_image_side = 8;
inline constexpr int largest_image_side = 8192;

/// A PNG of 8 x 8 tiles whose colours follow from `key`. It is written without a pass over its pixels.
std::string made_up_png(int width, int height, std::uint64_t key);

/// "data:image/png;base64,..."
std::string data_url(std::string_view media_type, std::string_view bytes);

}  // namespace tokwatt::load
