#include "recording/sqlite.hpp"

#include <sqlite3.h>

#include <cerrno>
#include <cstring>

#include "base/error.hpp"
#include "base/format.hpp"
#include "recording/integrity.hpp"

namespace tokwatt::recording {

Database::Database(const std::string& file, std::string name, int flags, const char* file_system)
    : handle_(nullptr, sqlite3_close_v2),
      name_(std::move(name)),
      temporary_(file.empty()),
      writes_((flags & SQLITE_OPEN_READWRITE) != 0) {
  sqlite3* handle = nullptr;
  const int status = sqlite3_open_v2(file.c_str(), &handle, flags | SQLITE_OPEN_FULLMUTEX, file_system);
  handle_.reset(handle);
  if (status != SQLITE_OK) fail();
  sqlite3_busy_timeout(handle, 10'000);
  // Runs get passed around, and one from elsewhere must not bring SQL of its own.
  sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
  sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, nullptr);
  sqlite3_db_config(handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
}

// Paths are made absolute, because SQLite takes one that starts with "file:" for a URI.
Database Database::for_writing(const std::filesystem::path& file) {
  return {std::filesystem::absolute(file), file, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE};
}

Database Database::for_reading(const std::filesystem::path& file) {
  Database shared(std::filesystem::absolute(file), file, SQLITE_OPEN_READONLY);
  if (shared.try_execute("PRAGMA schema_version")) return shared;
  // The log of a killed run needs an index, which a read-only folder or a full disk has no room for. This keeps it in
  // memory. A live writer would have made the index already, so no lock is missed.
  Database alone(std::filesystem::absolute(file), file, SQLITE_OPEN_READONLY, "unix-none");
  alone.execute("PRAGMA locking_mode = EXCLUSIVE; PRAGMA schema_version");
  return alone;
}

Database Database::temporary(std::string name) {
  Database database("", std::move(name), SQLITE_OPEN_READWRITE);
  // A long capture spills to the file a page at a time, and each write holds up both threads that import it.
  database.execute("PRAGMA page_size = 16384; PRAGMA cache_size = -65536; PRAGMA journal_mode = MEMORY");
  return database;
}

Database Database::temporary_copy() const {
  Database copy = temporary(name_);
  sqlite3_backup* backup = sqlite3_backup_init(copy.handle_.get(), "main", handle_.get(), "main");
  if (backup != nullptr) sqlite3_backup_step(backup, -1);
  if (backup == nullptr || sqlite3_backup_finish(backup) != SQLITE_OK) copy.fail();
  return copy;
}

bool Database::try_execute(const char* sql) const {
  return sqlite3_exec(handle_.get(), sql, nullptr, nullptr, nullptr) == SQLITE_OK;
}

void Database::execute(const std::string& sql) const {
  if (!try_execute(sql.c_str())) fail();
}

Statement Database::prepare(const char* sql) const {
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(handle_.get(), sql, -1, &statement, nullptr) != SQLITE_OK) fail();
  return {*this, statement};
}

std::int64_t Database::integer(const char* sql) const {
  Statement statement = prepare(sql);
  return statement.step() ? statement.integer(0) : 0;
}

void Database::transaction(const std::function<void()>& work) const {
  execute("BEGIN");
  try {
    work();
    execute("COMMIT");
  } catch (...) {
    try_execute("ROLLBACK");
    throw;
  }
}

void Database::fail() const {
  const int system_error = errno;
  const int status = sqlite3_errcode(handle_.get());
  std::string cause = printable(sqlite3_errmsg(handle_.get()));
  if (status == SQLITE_FULL) cause = "the disk is full";
  if ((status == SQLITE_IOERR || status == SQLITE_CANTOPEN) && system_error != 0) cause = std::strerror(system_error);
  // tokwatt's own SQL fails only where a table or a row is not as tokwatt left it.
  if (status == SQLITE_CORRUPT || status == SQLITE_ERROR || status == SQLITE_CONSTRAINT)
    refuse_as_damaged(name_, cause);
  if (!writes_ || status == SQLITE_NOTADB) throw InputError(formatted("cannot read {}: {}.", name_, cause));
  if (temporary_) {
    throw RunError(
        formatted("cannot hold {} in a temporary file: {}. Set TMPDIR to a folder with room.", name_, cause));
  }
  throw RunError(
      formatted("cannot write {}: {}. What was recorded before is safe: make room on that disk, then use "
                "`tokwatt analyze` or --resume.",
                name_, cause));
}

Statement::Statement(const Database& database, sqlite3_stmt* handle)
    : database_(&database), handle_(handle, sqlite3_finalize) {}

bool Statement::step() {
  const int status = sqlite3_step(handle_.get());
  if (status != SQLITE_ROW && status != SQLITE_DONE) database_->fail();
  return status == SQLITE_ROW;
}

bool Statement::is_null(int column) const { return sqlite3_column_type(handle_.get(), column) == SQLITE_NULL; }
std::int64_t Statement::integer(int column) const { return sqlite3_column_int64(handle_.get(), column); }
double Statement::real(int column) const { return sqlite3_column_double(handle_.get(), column); }

std::string_view Statement::bytes(int column) const {
  const char* bytes = static_cast<const char*>(sqlite3_column_blob(handle_.get(), column));
  return {bytes != nullptr ? bytes : "", static_cast<std::size_t>(sqlite3_column_bytes(handle_.get(), column))};
}

void Statement::reset() { sqlite3_reset(handle_.get()); }

void Statement::bind(int position, std::int64_t value) { sqlite3_bind_int64(handle_.get(), position, value); }
void Statement::bind(int position, double value) { sqlite3_bind_double(handle_.get(), position, value); }

void Statement::bind(int position, std::string_view text) {
  sqlite3_bind_text64(handle_.get(), position, text.data(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
}

void Statement::bind(int position, Blob blob) {
  sqlite3_bind_blob64(handle_.get(), position, blob.bytes.data(), blob.bytes.size(), SQLITE_TRANSIENT);
}

}  // namespace tokwatt::recording
