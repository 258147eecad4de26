#include "simulator/image.hpp"

#include <openssl/evp.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/error.hpp"

namespace tokwatt::simulator {
namespace {

using Bytes = std::vector<unsigned char>;

/// Empty unless it is base64.
Bytes decoded(std::string_view base64) {
  Bytes bytes(base64.size() / 4 * 3 + 3);
  const auto* text = reinterpret_cast<const unsigned char*>(base64.data());
  bytes.resize(std::max(0, EVP_DecodeBlock(bytes.data(), text, static_cast<int>(base64.size()))));
  return bytes;
}

/// Zero past the end.
std::size_t big_endian(const Bytes& bytes, std::size_t from, std::size_t count) {
  if (from + count > bytes.size()) return 0;
  std::size_t value = 0;
  for (std::size_t at = from; at < from + count; ++at) value = value << 8 | bytes[at];
  return value;
}

ImageSize size_at(const Bytes& bytes, std::size_t width_at, std::size_t height_at, std::size_t count) {
  return {static_cast<double>(big_endian(bytes, width_at, count)),
          static_cast<double>(big_endian(bytes, height_at, count))};
}

/// The size is in the start-of-frame segment: any from C0 to CF but the three that are tables or reserved.
ImageSize jpeg_size(const Bytes& bytes) {
  for (std::size_t at = 2; big_endian(bytes, at, 1) == 0xFF;) {
    const std::size_t marker = big_endian(bytes, at + 1, 1);
    if (marker >> 4 == 0xC && marker != 0xC4 && marker != 0xC8 && marker != 0xCC) {
      return size_at(bytes, at + 7, at + 5, 2);
    }
    at += marker == 0xFF ? 1 : 2 + big_endian(bytes, at + 2, 2);
  }
  return {};
}

}  // namespace

ImageSize image_size(std::string_view url) {
  constexpr std::string_view encoding = ";base64,";
  const std::size_t data_at = url.starts_with("data:") ? url.find(encoding) : std::string_view::npos;
  if (data_at == std::string_view::npos) {
    throw InputError("the simulated server fetches no image: send it as a base64 data URL.");
  }
  const Bytes bytes = decoded(url.substr(data_at + encoding.size()));
  ImageSize size;
  if (big_endian(bytes, 0, 4) == 0x89504E47) size = size_at(bytes, 16, 20, 4);
  if (big_endian(bytes, 0, 2) == 0xFFD8) size = jpeg_size(bytes);
  if (size.width == 0 || size.height == 0) throw InputError("an image is neither a PNG nor a JPEG in base64.");
  return size;
}

int image_tokens(ImageSize size) {
  constexpr double side = 28;
  constexpr double fewest = 4;
  constexpr double most = 16384;
  constexpr double longest_ratio = 200;
  if (std::max(size.width, size.height) > longest_ratio * std::min(size.width, size.height)) {
    throw InputError("an image is more than 200 times as long as it is wide.");
  }
  const double across = size.width / side;
  const double down = size.height / side;
  double squares = std::nearbyint(across) * std::nearbyint(down);
  if (squares > most) {
    const double shrink = std::sqrt(size.width * size.height / (most * side * side));
    squares = std::floor(size.width / shrink / side) * std::floor(size.height / shrink / side);
  } else if (squares < fewest) {
    const double stretch = std::sqrt(fewest * side * side / (size.width * size.height));
    squares = std::ceil(size.width * stretch / side) * std::ceil(size.height * stretch / side);
  }
  return static_cast<int>(squares);
}

}  // namespace tokwatt::simulator
