#include "bundle/zip.hpp"

#include <unzip.h>
#include <zip.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <memory>
#include <set>

#include "base/error.hpp"
#include "base/format.hpp"

namespace tokwatt::bundle {
namespace {

namespace fs = std::filesystem;

using Block = std::array<char, 1 << 16>;

/// Counts files against the limits.
class Allowance {
 public:
  void take(const fs::path& zip, std::uint64_t bytes) {
    if (++files_ > max_files || bytes > max_unpacked_bytes - bytes_) {
      throw InputError(formatted("{} is past a bundle's limit of {} GiB unpacked, or of {} files.", zip.string(),
                                 max_unpacked_bytes >> 30, max_files));
    }
    bytes_ += bytes;
  }

 private:
  std::size_t files_ = 0;
  std::uint64_t bytes_ = 0;
};

bool add_to_zip(zipFile zip, const fs::path& file, const std::string& name) {
  const zip_fileinfo earliest_date{.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
  if (zipOpenNewFileInZip(zip, name.c_str(), &earliest_date, nullptr, 0, nullptr, 0, nullptr, Z_DEFLATED,
                          Z_DEFAULT_COMPRESSION) != ZIP_OK)
    return false;
  std::ifstream input(file, std::ios::binary);
  for (Block block; input.read(block.data(), block.size()) || input.gcount() > 0;) {
    if (zipWriteInFileInZip(zip, block.data(), input.gcount()) != ZIP_OK) return false;
  }
  return input.eof() && zipCloseFileInZip(zip) == ZIP_OK;
}

bool stays_inside(const std::string& name) {
  const fs::path path = name;
  const auto odd = [](char letter) {
    return letter == '\\' || letter == ':' || static_cast<unsigned char>(letter) < ' ';
  };
  return !name.empty() && !path.is_absolute() && std::ranges::none_of(name, odd) &&
         std::none_of(path.begin(), path.end(), [](const fs::path& part) { return part == ".." || part == "."; });
}

class ZipReader {
 public:
  explicit ZipReader(const fs::path& path) : path_(path), zip_(unzOpen64(path.c_str()), unzClose) {
    expect(!fs::is_directory(path), "it is a folder. Name the zip itself");
    if (!std::ifstream(path)) throw InputError(formatted("cannot read {}: {}.", path.string(), std::strerror(errno)));
    expect(zip_ != nullptr, "it is not a zip, or it was cut short");
  }

  /// Calls `use(name, bytes)` for each file, which `write_current` then unpacks.
  void each_file(const auto& use) {
    for (int status = unzGoToFirstFile(zip_.get()); status != UNZ_END_OF_LIST_OF_FILE;
         status = unzGoToNextFile(zip_.get())) {
      unz_file_info64 info{};
      std::array<char, 256> letters{};
      expect(status == UNZ_OK && unzGetCurrentFileInfo64(zip_.get(), &info, letters.data(), letters.size(), nullptr, 0,
                                                         nullptr, 0) == UNZ_OK,
             "its list of files is damaged");
      expect(info.size_filename < letters.size(), "a path in it is longer than 255 bytes");
      const std::string name(letters.data(), info.size_filename);
      expect(stays_inside(name), formatted("the path '{}' may leave its folder", printable(name)));
      expect((info.compression_method == 0 || info.compression_method == Z_DEFLATED) && (info.flag & 1) == 0,
             "it has a password, or a compression other than deflate");
      if (!name.ends_with('/')) use(name, info.uncompressed_size);
    }
  }

  /// minizip gives no more bytes than the list of files promised, so a false size cannot get past the limit.
  void write_current(const fs::path& folder, const std::string& name, std::uint64_t bytes) {
    const fs::path file = folder / name;
    std::error_code error;
    fs::create_directories(file.parent_path(), error);
    expect(!fs::exists(file) && fs::is_directory(file.parent_path()), formatted("{} is in it twice", printable(name)));
    const std::string damaged = formatted("{} is damaged", printable(name));
    expect(unzOpenCurrentFile(zip_.get()) == UNZ_OK, damaged);
    std::ofstream output(file, std::ios::binary);
    Block block;
    for (int count = 0; bytes > 0; bytes -= count) {
      count = unzReadCurrentFile(zip_.get(), block.data(), std::min<std::uint64_t>(block.size(), bytes));
      expect(count > 0, damaged);
      output.write(block.data(), count);
    }
    expect(unzCloseCurrentFile(zip_.get()) == UNZ_OK, damaged);
    if (output.flush()) return;
    throw RunError(
        formatted("cannot unpack {}: {}. Set TMPDIR to a folder with room.", path_.string(), std::strerror(errno)));
  }

 private:
  void expect(bool holds, const std::string& fault) const {
    if (!holds) throw InputError(formatted("cannot read {}: {}.", path_.string(), fault));
  }

  fs::path path_;
  std::unique_ptr<void, int (*)(unzFile)> zip_;
};

}  // namespace

std::vector<std::string> files_under(const fs::path& folder) {
  std::set<std::string> names;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (!entry.is_directory()) names.insert(entry.path().lexically_relative(folder).string());
  }
  return {names.begin(), names.end()};
}

void pack_folder(const fs::path& folder, const fs::path& zip) {
  const std::vector<std::string> names = files_under(folder);
  Allowance allowance;
  for (const std::string& name : names) allowance.take(zip, fs::file_size(folder / name));
  std::error_code error;
  if (zip.has_parent_path()) fs::create_directories(zip.parent_path(), error);
  const fs::path draft = zip.string() + ".part";
  zipFile writer = zipOpen64(draft.c_str(), APPEND_STATUS_CREATE);
  const auto add = [&](const std::string& name) { return add_to_zip(writer, folder / name, name); };
  const bool added = writer != nullptr && std::ranges::all_of(names, add);
  const bool closed = writer != nullptr && zipClose(writer, nullptr) == ZIP_OK;
  if (added && closed && std::rename(draft.c_str(), zip.c_str()) == 0) return;
  const std::string cause = std::strerror(errno);
  fs::remove(draft, error);
  throw RunError(formatted("cannot write {}: {}.", zip.string(), cause));
}

void unpack_into(const fs::path& zip, const fs::path& folder) {
  ZipReader reader(zip);
  Allowance allowance;
  reader.each_file([&](const std::string&, std::uint64_t bytes) { allowance.take(zip, bytes); });
  reader.each_file([&](const std::string& name, std::uint64_t bytes) { reader.write_current(folder, name, bytes); });
}

}  // namespace tokwatt::bundle
