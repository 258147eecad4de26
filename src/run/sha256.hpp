#pragma once

#include <string>
#include <string_view>

namespace tokwatt::run {

std::string sha256_hex(std::string_view bytes);

}  // namespace tokwatt::run
