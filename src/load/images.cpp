#include "load/images.hpp"

#include <openssl/evp.h>
#include <boost/crc.hpp>

#include <algorithm>

#include "stats/random.hpp"

namespace tokwatt::load {
namespace {

constexpr int tiles_a_side = 8;
constexpr int colour_bytes = 3;

void append_big_endian(std::string& bytes, std::uint32_t number) {
  for (int shift = 24; shift >= 0; shift -= 8) bytes += static_cast<char>(number >> shift);
}

/// A zlib stream of one block with deflate's fixed codes (RFC 1950 and 1951), for data that is nearly all zeros.
class SparseDeflater {
 public:
  SparseDeflater() { put_bits(0b011, 3); }

  void add_byte(std::uint8_t byte) {
    put_literal(byte);
    sum_ = (sum_ + byte) % adler_modulus;
    sum_of_sums_ = (sum_of_sums_ + sum_) % adler_modulus;
  }

  void add_zeros(int count) {
    sum_of_sums_ = (sum_of_sums_ + sum_ * count) % adler_modulus;
    for (bool begun = false; count > 0; begun = true) count -= begun && count >= 3 ? put_repeat(count) : put_literal(0);
  }

  std::string finish() {
    put_code(0, 7);
    put_bits(0, 7);
    append_big_endian(bytes_, static_cast<std::uint32_t>(sum_of_sums_ << 16 | sum_));
    return std::move(bytes_);
  }

 private:
  static constexpr std::uint64_t adler_modulus = 65521;

  void put_bits(std::uint32_t bits, int count) {
    waiting_ |= bits << waiting_count_;
    for (waiting_count_ += count; waiting_count_ >= 8; waiting_count_ -= 8, waiting_ >>= 8)
      bytes_ += static_cast<char>(waiting_);
  }

  /// A Huffman code goes with its highest bit first, unlike all else.
  void put_code(std::uint32_t code, int length) {
    std::uint32_t reversed = 0;
    for (int bit = 0; bit < length; ++bit) reversed = reversed << 1 | (code >> bit & 1);
    put_bits(reversed, length);
  }

  int put_literal(std::uint8_t byte) {
    byte < 144 ? put_code(0x30 + byte, 8) : put_code(0x190 + byte - 144, 9);
    return 1;
  }

  /// Repeats the last byte up to `most` times, and returns how many. It keeps to the lengths without extra bits.
  int put_repeat(int most) {
    const int length = most >= 258 ? 258 : std::min(most, 10);
    length == 258 ? put_code(0xC5, 8) : put_code(length - 2, 7);
    put_code(0, 5);
    return length;
  }

  std::string bytes_ = "\x78\x01";
  std::uint32_t waiting_ = 0;
  int waiting_count_ = 0;
  std::uint64_t sum_ = 1;
  std::uint64_t sum_of_sums_ = 0;
};

/// PNG gives each byte as its difference from the one to the left or above, which inside a tile is zero.
std::string tile_pixels(int width, int height, std::uint64_t key) {
  enum Filter : std::uint8_t { from_left = 1, from_above = 2 };
  const auto span_of = [](int tile, int side) { return (tile + 1) * side / tiles_a_side - tile * side / tiles_a_side; };
  stats::Random random(key);
  SparseDeflater pixels;
  for (int band = 0; band < tiles_a_side; ++band) {
    pixels.add_byte(from_left);
    for (int tile = 0; tile < tiles_a_side; ++tile) {
      for (int colour = 0; colour < colour_bytes; ++colour) pixels.add_byte(static_cast<std::uint8_t>(random.bits()));
      pixels.add_zeros(colour_bytes * (span_of(tile, width) - 1));
    }
    for (int row = 1; row < span_of(band, height); ++row) {
      pixels.add_byte(from_above);
      pixels.add_zeros(colour_bytes * width);
    }
  }
  return pixels.finish();
}

void append_png_chunk(std::string& png, std::string_view type, std::string_view content) {
  append_big_endian(png, static_cast<std::uint32_t>(content.size()));
  const std::size_t checked_from = png.size();
  png.append(type).append(content);
  boost::crc_32_type checksum;
  checksum.process_bytes(png.data() + checked_from, png.size() - checked_from);
  append_big_endian(png, checksum.checksum());
}

}  // namespace

std::string made_up_png(int width, int height, std::uint64_t key) {
  std::string header;
  append_big_endian(header, width);
  append_big_endian(header, height);
  header.append({8, 2, 0, 0, 0});  // 8 bits for each of red, green and blue, not interlaced
  std::string png = "\x89PNG\r\n\x1A\n";
  append_png_chunk(png, "IHDR", header);
  append_png_chunk(png, "IDAT", tile_pixels(width, height, key));
  append_png_chunk(png, "IEND", "");
  return png;
}

std::string data_url(std::string_view media_type, std::string_view bytes) {
  std::string url = "data:" + std::string(media_type) + ";base64,";
  const std::size_t head = url.size();
  url.resize(head + 4 * (bytes.size() / 3 + 1) + 1);
  url.resize(head + EVP_EncodeBlock(reinterpret_cast<unsigned char*>(url.data() + head),
                                    reinterpret_cast<const unsigned char*>(bytes.data()),
                                    static_cast<int>(bytes.size())));
  return url;
}

}  // namespace tokwatt::load
