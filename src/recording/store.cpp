#include "recording/store.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/format.hpp"
#include "recording/blocks.hpp"
#include "recording/integrity.hpp"

namespace tokwatt::recording {
namespace {

constexpr std::int64_t application_id = 0x746F6B77;  // "tokw"
constexpr std::size_t max_block_records = 8192;

/// Step N takes format N to N + 1, and a new run takes every step. Never edit one: add the next.
constexpr std::array format_steps{R"sql(
  CREATE TABLE outline (part TEXT NOT NULL, position INTEGER NOT NULL, document TEXT NOT NULL,
                        PRIMARY KEY (part, position)) WITHOUT ROWID;
  CREATE TABLE blocks (id INTEGER PRIMARY KEY, kind TEXT NOT NULL, key INTEGER NOT NULL, last_s REAL NOT NULL,
                       records BLOB NOT NULL);
  CREATE INDEX blocks_by_key ON blocks (kind, key);
)sql",
                                  R"sql(
  -- Rows that are already there get no checksum, since nobody can say that they are as they were written.
  ALTER TABLE outline ADD COLUMN checksum INTEGER;
  ALTER TABLE blocks ADD COLUMN checksum INTEGER;
  CREATE TABLE totals (outline_rows INTEGER NOT NULL, outline_sum INTEGER NOT NULL, blocks INTEGER NOT NULL,
                       block_key_sum INTEGER NOT NULL, unchecked_blocks INTEGER NOT NULL);
  INSERT INTO totals SELECT (SELECT count(*) FROM outline), 0, coalesce(max(id), 0), 0, coalesce(max(id), 0) FROM blocks;
)sql"};
constexpr auto current_format = static_cast<std::int64_t>(format_steps.size());

std::int64_t format_of(const Database& database) {
  const std::int64_t format = database.integer("PRAGMA user_version");
  if (database.integer("PRAGMA application_id") != application_id || format < 1) {
    throw InputError(formatted("{} is not a tokwatt run.", database.name()));
  }
  if (format > current_format) {
    throw InputError(formatted("{} has format {}, and this tokwatt reads up to format {}. Use a newer tokwatt.",
                               database.name(), format, current_format));
  }
  return format;
}

void upgrade(const Database& database, std::int64_t format) {
  if (format == current_format) return;
  database.transaction([&] {
    for (std::int64_t step = format; step < current_format; ++step) database.execute(format_steps.at(step));
    database.execute(formatted("PRAGMA application_id = {}; PRAGMA user_version = {}", application_id, current_format));
  });
}

template <typename Record>
constexpr std::string_view kind_name;
template <>
constexpr std::string_view kind_name<DeviceSample> = "samples";
template <>
constexpr std::string_view kind_name<Request> = "requests";
template <>
constexpr std::string_view kind_name<TokenBin> = "tokens";
template <>
constexpr std::string_view kind_name<ServerMetric> = "metrics";

double time_of(const DeviceSample& record) { return record.sample.time_s; }
double time_of(const ServerMetric& metric) { return metric.time_s; }
double time_of(const TokenBin& bin) { return static_cast<double>(bin.bin) * token_bin_s; }
double time_of(const Request& request) { return request.done_s.value_or(request.due_s); }

void add_checked_block(const Database& database, std::string_view kind, std::int64_t key, double last_s,
                       std::string_view records) {
  const BlockKey place{database.integer("SELECT blocks + 1 FROM totals"), kind, key};
  database.prepare("INSERT INTO blocks VALUES (?, ?, ?, ?, ?, ?)")
      .with(place.id, kind, key, last_s, Blob{records}, checksum_of(place, last_s, records))
      .step();
  database.prepare("UPDATE totals SET blocks = blocks + 1, block_key_sum = block_key_sum + ?")
      .with(checksum_of(place))
      .step();
}

/// For an imported capture, which lasts no longer than this process, and which two threads write at once.
void add_unchecked_block(const Database& database, std::string_view kind, std::int64_t key, double last_s,
                         std::string_view records) {
  database.prepare("INSERT INTO blocks VALUES (NULL, ?, ?, ?, ?, NULL)").with(kind, key, last_s, Blob{records}).step();
  database.execute("UPDATE totals SET blocks = blocks + 1, unchecked_blocks = unchecked_blocks + 1");
}

bool is_temporary(const Database& database) {
  return database.integer("SELECT file = '' FROM pragma_database_list WHERE name = 'main'") != 0;
}

template <typename Record>
void add_blocks(const Database& database, const std::vector<Record>& records) {
  if (records.empty()) return;
  const auto key_of = [](const Record& record) -> std::int64_t {
    if constexpr (requires { record.level; }) {
      return record.level;
    } else {
      return minute_of(time_of(record));
    }
  };
  const auto add_block = is_temporary(database) ? add_unchecked_block : add_checked_block;
  for (std::size_t from = 0, to = 0; from < records.size(); from = to) {
    const std::int64_t key = key_of(records[from]);
    double last_s = time_of(records[from]);
    for (; to < records.size() && to - from < max_block_records && key_of(records[to]) == key; ++to) {
      last_s = std::max(last_s, time_of(records[to]));
    }
    add_block(database, kind_name<Record>, key, last_s, pack(std::span(records).subspan(from, to - from)));
  }
}

void put_part(const Database& database, std::string_view part, std::int64_t position, const std::string& document) {
  const std::int64_t checksum = checksum_of(part, position, document);
  database
      .prepare(R"sql(
        UPDATE totals SET (outline_rows, outline_sum) =
          (SELECT outline_rows + 1 - count(*), outline_sum + ? - coalesce(sum(checksum), 0)
           FROM outline WHERE part = ? AND position = ?))sql")
      .with(checksum, part, position)
      .step();
  database.prepare("REPLACE INTO outline VALUES (?, ?, ?, ?)").with(part, position, document, checksum).step();
}

void add_part(const Database& database, std::string_view part, const std::string& document) {
  const std::string next = formatted("SELECT max(position) + 1 FROM outline WHERE part = '{}'", part);
  put_part(database, part, database.integer(next.c_str()), document);
}

template <typename Part>
std::vector<Part> read_parts(const Database& database, std::string_view part) {
  std::vector<Part> parts;
  Statement rows = database.prepare("SELECT document FROM outline WHERE part = ? ORDER BY position");
  for (rows.with(part); rows.step();) parts.push_back(from_document<Part>(rows.bytes(0), database.name()));
  return parts;
}

}  // namespace

std::int64_t minute_of(double time_s) {
  return static_cast<std::int64_t>(std::floor(std::clamp(time_s, -2 * max_time_s, 2 * max_time_s) / 60));
}

Store Store::create(Database database) {
  upgrade(database, 0);
  return Store(std::move(database));
}

Store Store::open_to_write(Database database) {
  upgrade(database, format_of(database));
  return Store(std::move(database));
}

Store Store::open_to_read(Database database) {
  return open_to_write(format_of(database) == current_format ? std::move(database) : database.temporary_copy());
}

void Store::put(const RunInfo& info) { put_part(database_, "info", 0, to_document(info)); }
void Store::put(const Level& level) { put_part(database_, "level", level.index, to_document(level)); }
void Store::add(const Resume& resume) { add_part(database_, "resume", to_document(resume)); }

void Store::append(const Batch& batch) {
  add_blocks(database_, batch.samples);
  add_blocks(database_, batch.requests);
  add_blocks(database_, batch.tokens);
  add_blocks(database_, batch.metrics);
  for (const ProcessEvent& process : batch.processes) add_part(database_, "process", to_document(process));
  for (const Event& event : batch.events) add_part(database_, "event", to_document(event));
}

Outline Store::read_outline() {
  Outline outline;
  database_.transaction([&] {
    last_block_ = check_totals(database_);
    std::vector<RunInfo> info = read_parts<RunInfo>(database_, "info");
    if (info.empty()) throw InputError(formatted("{} was cut off before it recorded anything.", database_.name()));
    outline = {.info = std::move(info.front()),
               .levels = read_parts<Level>(database_, "level"),
               .resumes = read_parts<Resume>(database_, "resume"),
               .events = read_parts<Event>(database_, "event"),
               .processes = read_parts<ProcessEvent>(database_, "process")};
  });
  return outline;
}

template <typename Record>
void Store::read(KeyRange keys, const std::function<void(std::vector<Record>&)>& use) const {
  Statement rows = database_.prepare(R"sql(
    SELECT id, key, records, last_s, checksum, id <= (SELECT unchecked_blocks FROM totals) FROM blocks
    WHERE kind = ? AND key BETWEEN ? AND ? AND +id <= ? ORDER BY key, id)sql");
  std::vector<Record> records;
  for (rows.with(kind_name<Record>, keys.first, keys.last, last_block_); rows.step();) {
    const BlockKey place{rows.integer(0), kind_name<Record>, rows.integer(1)};
    const auto expect = [&](bool holds, const char* damage) {
      if (!holds) refuse_as_damaged(database_.name(), formatted("block {} ({}) {}", place.id, place.kind, damage));
    };
    const bool unchecked = rows.integer(5) != 0;
    expect(unchecked || checksum_of(place, rows.real(3), rows.bytes(2)) == rows.integer(4),
           "does not match its checksum");
    expect(unpack(rows.bytes(2), records), "cannot be unpacked");
    if constexpr (requires { records.front().level; }) {
      for (Record& record : records) record.level = static_cast<int>(place.key);
    }
    use(records);
  }
}

template void Store::read(KeyRange, const std::function<void(std::vector<DeviceSample>&)>&) const;
template void Store::read(KeyRange, const std::function<void(std::vector<Request>&)>&) const;
template void Store::read(KeyRange, const std::function<void(std::vector<TokenBin>&)>&) const;
template void Store::read(KeyRange, const std::function<void(std::vector<ServerMetric>&)>&) const;

template <typename Record>
std::size_t Store::most_records(KeyRange keys) const {
  Statement bytes =
      database_.prepare("SELECT coalesce(sum(length(records)), 0) FROM blocks WHERE kind = ? AND key BETWEEN ? AND ?");
  bytes.with(kind_name<Record>, keys.first, keys.last).step();
  return static_cast<std::size_t>(bytes.integer(0)) / pack(std::vector<Record>(1)).size();
}

template std::size_t Store::most_records<DeviceSample>(KeyRange) const;
template std::size_t Store::most_records<Request>(KeyRange) const;

std::optional<double> Store::last_block_time_s() const {
  Statement latest = database_.prepare("SELECT max(last_s) FROM blocks");
  return latest.step() && !latest.is_null(0) ? std::optional(latest.real(0)) : std::nullopt;
}

}  // namespace tokwatt::recording
