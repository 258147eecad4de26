#include "run/sha256.hpp"

#include <openssl/sha.h>
#include <array>

#include "base/format.hpp"

namespace tokwatt::run {

std::string sha256_hex(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  std::string hex;
  for (const unsigned char byte : digest) hex += formatted("{:02x}", byte);
  return hex;
}

}  // namespace tokwatt::run
