#include "run/sha256.hpp"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <array>
#include <fstream>
#include <memory>

#include "base/error.hpp"
#include "base/format.hpp"

namespace tokwatt::run {
namespace {

using Sha256 = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

std::string hex_of(const Sha256& digest) {
  std::string hex;
  for (const unsigned char byte : digest) hex += formatted("{:02x}", byte);
  return hex;
}

}  // namespace

std::string sha256_hex(std::string_view bytes) {
  Sha256 digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return hex_of(digest);
}

std::string sha256_of_file(const std::filesystem::path& path) {
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  EVP_DigestInit(context.get(), EVP_sha256());
  std::ifstream file(path, std::ios::binary);
  for (std::array<char, 1 << 16> block; file.read(block.data(), block.size()) || file.gcount() > 0;)
    EVP_DigestUpdate(context.get(), block.data(), file.gcount());
  Sha256 digest{};
  if (!file.eof() || EVP_DigestFinal(context.get(), digest.data(), nullptr) != 1)
    throw InputError(formatted("cannot read {}.", path.string()));
  return hex_of(digest);
}

}  // namespace tokwatt::run
