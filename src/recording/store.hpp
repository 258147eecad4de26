#pragma once

#include <functional>

#include "recording/outline.hpp"
#include "recording/sqlite.hpp"

namespace tokwatt::recording {

inline constexpr const char* run_file_name = "run.sqlite";

/// Samples and metrics are filed by minute, requests and tokens by level. Both ends are included.
struct KeyRange {
  std::int64_t first = INT64_MIN;
  std::int64_t last = INT64_MAX;
};

std::int64_t minute_of(double time_s);

/// The tables of a run, or the temporary ones of an imported capture. Transactions are the caller's.
class Store {
 public:
  /// Lays out an empty database.
  static Store create(Database database);
  /// Brings an older format up to date in place. Throws InputError for a newer one, or for some other database.
  static Store open_to_write(Database database);
  /// The same, but an older format is updated in a copy.
  static Store open_to_read(Database database);

  [[nodiscard]] const Database& database() const { return database_; }

  void put(const RunInfo& info);
  void put(const Level& level);
  void add(const Resume& resume);
  void append(const Batch& batch);

  /// Also fixes what `read` sees from now on, whatever a writer adds.
  Outline read_outline();
  /// Gives each block's records, in the order in which they were added.
  template <typename Record>
  void read(KeyRange keys, const std::function<void(std::vector<Record>&)>& use) const;
  /// At least as many as `read` gives. Room for them saves copying a long list as it grows, and costs nothing unused.
  template <typename Record>
  [[nodiscard]] std::size_t most_records(KeyRange keys) const;
  [[nodiscard]] std::optional<double> last_block_time_s() const;

 private:
  explicit Store(Database database) : database_(std::move(database)) {}

  Database database_;
  std::int64_t last_block_ = INT64_MAX;
};

}  // namespace tokwatt::recording
