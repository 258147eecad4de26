#pragma once

#include <string_view>

namespace tokwatt::simulator {

struct ImageSize {
  double width = 0;
  double height = 0;
};

/// From the header of a PNG or JPEG in a base64 data URL. Throws InputError for any other URL: nothing is fetched.
ImageSize image_size(std::string_view url);

/// As Qwen2-VL counts: one for each square of 28 pixels, once the image is scaled to between 4 and 16,384 of them.
int image_tokens(ImageSize size);

}  // namespace tokwatt::simulator
