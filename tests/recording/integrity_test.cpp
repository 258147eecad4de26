#include <gtest/gtest.h>

#include <random>

#include "base/files.hpp"
#include "base/format.hpp"
#include "recording/blocks.hpp"
#include "recording/export.hpp"
#include "recording/run_draft.hpp"
#include "recording/run_writer.hpp"
#include "recording/scratch.hpp"
#include "recording/store.hpp"

namespace tokwatt::recording {
namespace {

namespace fs = std::filesystem;

/// All that a reader gets from the source, as bytes.
std::string everything_in(const fs::path& source) {
  const auto recording = open_recording(source);
  std::string bytes = to_document(recording->info());
  for (const Event& event : recording->events()) bytes += to_document(event);
  for (const Level& level : recording->levels()) {
    const LevelData data = recording->read(level);
    bytes += to_document(level) + pack(data.requests) + pack(data.tokens) + pack(data.metrics);
    for (const Sample& sample : data.devices.at(0).samples) bytes += pack(std::vector{DeviceSample{0, sample}});
  }
  return bytes;
}

struct Integrity : testing::Test {
  Integrity() {
    RunWriter writer = RunWriter::create(run, {.devices = {{.uuid = "GPU-a"}}});
    for (int level = 0; level < 2; ++level) {
      writer.put(Level{.index = level, .start_s = 100.0 * level});
      for (int second = 100 * level; second < 100 * (level + 1); second += 10) writer.append(batch_at(level, second));
      writer.put(Level{.index = level, .start_s = 100.0 * level, .ending = Ending::windows});
    }
    writer.append({.events = {{.code = "one"}, {.code = "two"}}});
  }

  static Batch batch_at(int level, int second) {
    const double time_s = second;
    return {.samples = {{0, {.time_s = time_s, .power_w = 100 + second}}},
            .requests = {{.id = second, .level = level, .due_s = time_s, .retried = level == 0, .hidden_tokens = 3}},
            .tokens = {{level, 10 * second, 25}},
            .metrics = {{time_s, "prompt_tokens_total", 1000 * time_s + 234}}};
  }

  [[nodiscard]] testing::AssertionResult is_refused(const char* words) const {
    return refuses<InputError>([&] { everything_in(run); }, words);
  }

  Scratch scratch;
  fs::path run = scratch / "run";
  fs::path file = run / run_file_name;
};

TEST_F(Integrity, NamesARowThatIsChangedOrMissing) {
  const std::string whole = read_file(file);
  const std::pair<const char*, const char*> damages[] = {
      {"UPDATE blocks SET records = x'0204' WHERE id = 3", "block 3 (tokens) does not match its checksum"},
      {"UPDATE blocks SET last_s = 7 WHERE id = 1", "block 1 (samples) does not match"},
      {"UPDATE blocks SET checksum = NULL WHERE id = 2", "block 2 (requests) does not match"},
      {"UPDATE blocks SET key = 9 WHERE id = 3", "its blocks are not those that were written"},
      {"UPDATE blocks SET kind = 'token' WHERE id = 3", "its blocks are not those"},
      {"UPDATE blocks SET kind = CAST(kind AS BLOB) WHERE id = 3", "a row's key is of the wrong type"},
      {"DELETE FROM blocks WHERE id = 3", "it holds 79 blocks, but 80 were written"},
      {"DELETE FROM blocks WHERE id > 40", "it holds 40 blocks, but 80"},
      {"UPDATE outline SET document = replace(document, '100', '101')", "the outline's level 1 does not match"},
      {"UPDATE outline SET position = 5 WHERE part = 'info'", "the outline's info 5 does not match"},
      {"UPDATE outline SET checksum = NULL WHERE part = 'level'", "its outline rows are not those"},
      {"DELETE FROM outline WHERE part = 'event' AND position = 1", "it holds 4 outline rows, but 5"},
      {"DELETE FROM totals", "its count of rows is missing"},
  };
  for (const auto& [sql, words] : damages) {
    write_file(file, whole);
    Database::for_writing(file).execute(sql);
    EXPECT_TRUE(is_refused(words)) << sql;
    EXPECT_TRUE(refuses<InputError>([&] { RunWriter::reopen(run); }, words)) << sql;
  }
}

TEST_F(Integrity, NamesAFileThatWasCutShort) {
  const std::string whole = read_file(file);
  for (const std::size_t bytes : {std::size_t{50}, std::size_t{4096}, whole.size() / 2, whole.size() - 1}) {
    write_file(file, whole.substr(0, bytes));
    EXPECT_TRUE(is_refused("it was cut short")) << bytes;
  }
}

TEST_F(Integrity, NoFlippedBitChangesWhatIsRead) {
  const std::string whole = read_file(file);
  const std::string expected = everything_in(run);
  std::mt19937 random(1);
  int refusals = 0;
  for (int flips = 0; flips < 500;) {
    std::string flipped = whole;
    const std::size_t at = random() % whole.size();
    if (whole[at] == 0 && random() % 20 != 0) continue;  // most zeros are unused room
    ++flips;
    flipped[at] = static_cast<char>(flipped[at] ^ (1 << (random() % 8)));
    write_file(file, flipped);
    try {
      EXPECT_TRUE(everything_in(run) == expected) << "byte " << at;
    } catch (const InputError&) {
      ++refusals;
    }
  }
  EXPECT_GT(refusals, 250);
}

TEST_F(Integrity, KeepsHiddenTokensBesideTheMarkOfARetry) {
  const auto recording = open_recording(run);
  for (const Level& level : recording->levels()) {
    const Request request = recording->read(level).requests.at(0);
    EXPECT_EQ(request.hidden_tokens, 3);
    EXPECT_EQ(request.retried, level.index == 0);
  }
}

TEST_F(Integrity, ARunOfFormat1IsResumedWithoutVouchingForItsRows) {
  const std::string stored = read_file("tests/recording/format-1/run.sqlite");
  write_file(file, stored);
  const std::string before = everything_in(run);
  EXPECT_EQ(read_file(file), stored);
  const std::int64_t old_blocks = Database::for_reading(file).integer("SELECT count(*) FROM blocks");

  RunWriter::reopen(run).append(batch_at(2, 9000));
  EXPECT_EQ(everything_in(run), before);
  EXPECT_EQ(Database::for_reading(file).integer("SELECT count(*) FROM blocks WHERE checksum IS NULL"), old_blocks);
  EXPECT_EQ(Database::for_reading(file).integer("SELECT count(checksum) FROM blocks"), 4);

  write_file(file, stored);
  Database::for_writing(file).execute("DELETE FROM blocks WHERE id = 2");
  EXPECT_TRUE(is_refused("were written"));
}

TEST_F(Integrity, AnExportShowsWhichTableWasCut) {
  const fs::path out = scratch / "out";
  export_capture(run, {}, out);
  const auto fault = [&] {
    const Event last = open_recording(out)->events().back();
    return last.invalidates ? last.message : "none";
  };
  for (const std::string name : {"telemetry.csv", "requests.csv", "tokens.csv", "server-metrics.csv"}) {
    const std::string whole = read_file(out / name);
    write_file(out / name, whole.substr(0, whole.rfind('\n', whole.size() - 2) + 1));
    EXPECT_TRUE(fault().starts_with(name + " has 19 rows, but 20 were exported")) << fault();
    std::string saved_again = "\xEF\xBB\xBF";
    for (const char byte : whole) saved_again += byte == ',' ? ";" : byte == '\n' ? "\r\n" : std::string(1, byte);
    for (const std::string& text : {saved_again + ";;\r\n", whole.substr(0, whole.size() - 1)}) {
      write_file(out / name, text);
      EXPECT_EQ(fault(), "none");
    }
  }
  fs::resize_file(out / "server-metrics.csv", fs::file_size(out / "server-metrics.csv") - 2);
  EXPECT_TRUE(fault().starts_with("server-metrics.csv stops inside its last row")) << fault();
  fs::remove(out / "server-metrics.csv");
  EXPECT_TRUE(fault().starts_with("server-metrics.csv is missing")) << fault();
}

TEST_F(Integrity, ADraftGivesWayToANewRunAndNothingElseDoes) {
  EXPECT_FALSE(is_free_for_a_run(run));
  EXPECT_FALSE(is_free_for_a_run(file));
  const fs::path killed = scratch / "killed";
  for (const char* name : {"run.sqlite.part", "run.sqlite.part-journal", "notes.txt"})
    write_file(killed / name, "half");
  EXPECT_TRUE(refuses<InputError>([&] { RunWriter::create(killed, {}); }, "never overwrites"));
  EXPECT_TRUE(fs::exists(killed / "run.sqlite.part"));
  fs::remove(killed / "notes.txt");
  EXPECT_TRUE(refuses<InputError>([&] { RunWriter::reopen(killed); }, "leave out --resume"));
  RunWriter::create(killed, {.note = "new"});
  EXPECT_EQ(open_recording(killed)->info().note, "new");
  EXPECT_EQ(std::distance(fs::directory_iterator(killed), {}), 1);
}

}  // namespace
}  // namespace tokwatt::recording
