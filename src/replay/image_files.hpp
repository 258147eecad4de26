#pragma once

#include <string>
#include <vector>

#include "base/json_node.hpp"
#include "replay/reading.hpp"

namespace tokwatt::replay {

inline constexpr std::size_t max_image_bytes = std::size_t{32} << 20;

/// The URL to send for an image. A URL stays as it is and is never fetched; bare base64 and a file become data URLs.
/// Refuses, at `place`, a file that is missing or is no image.
std::string image_url(const std::string& image, const JsonNode& place, Reading& reading);

/// The same for a field such as `images`: one image, or a list of them.
std::vector<std::string> image_urls(const JsonNode& field, Reading& reading);

}  // namespace tokwatt::replay
