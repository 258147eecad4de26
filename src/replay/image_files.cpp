#include "replay/image_files.hpp"

#include <algorithm>
#include <array>

#include "base/files.hpp"
#include "base/format.hpp"
#include "load/images.hpp"

namespace tokwatt::replay {
namespace {

/// How the files of one format begin.
struct ImageKind {
  std::string_view media_type;
  std::string_view signature;
  std::size_t signature_at;
  std::string_view in_base64;
};

constexpr std::array<ImageKind, 4> image_kinds{{{"image/png", "\x89PNG\r\n", 0, "iVBORw0KGg"},
                                                {"image/jpeg", "\xFF\xD8\xFF", 0, "/9j/"},
                                                {"image/gif", "GIF8", 0, "R0lGOD"},
                                                {"image/webp", "WEBPVP8", 8, "UklGR"}}};

bool is_url(std::string_view image) {
  const std::string start = lower_case(image.substr(0, 16));
  return start.starts_with("data:") || start.find("://") != std::string::npos;
}

/// Only an image leaves the machine, whatever a record names.
std::string inlined(const std::filesystem::path& path, Reading& reading) {
  std::error_code ignored;
  if (!is_regular_file(path, ignored)) {
    throw InputError(formatted("there is no image at {}. A path counts from the folder of the file that gives it.",
                               printable(path.string())));
  }
  const std::string bytes = read_file(path, max_image_bytes);
  reading.count_image_bytes(bytes.size());
  for (const ImageKind& kind : image_kinds) {
    if (std::string_view(bytes).substr(std::min(kind.signature_at, bytes.size())).starts_with(kind.signature))
      return load::data_url(kind.media_type, bytes);
  }
  throw InputError(formatted("{} is not a PNG, JPEG, GIF or WebP image.", printable(path.string())));
}

}  // namespace

std::string image_url(const std::string& image, const JsonNode& place, Reading& reading) {
  if (is_url(image)) return image;
  for (const ImageKind& kind : image_kinds) {
    if (image.starts_with(kind.in_base64) && image.find('.') == std::string::npos)
      return formatted("data:{};base64,{}", kind.media_type, image);
  }
  std::string path = image;
  std::ranges::replace(path, '\\', '/');  // as a dataset made on Windows has it
  try {
    return inlined(reading.folder / path, reading);
  } catch (const InputError& error) {
    place.refuse(error.what());
  }
}

std::vector<std::string> image_urls(const JsonNode& field, Reading& reading) {
  std::vector<std::string> urls;
  for (const JsonNode& item : field.items()) {
    const JsonNode named = item.is_object() ? item.first_of({"url", "bytes", "path", "contents"}) : item;
    if (!named) item.refuse("an image is a path or a URL.");
    for (const JsonNode& image : named.items()) {
      if (!image.string()) image.refuse("an image is a path or a URL.");
      if (!image.text().empty()) urls.push_back(image_url(image.text(), image, reading));
    }
  }
  return urls;
}

}  // namespace tokwatt::replay
