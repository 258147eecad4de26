#include "bundle/recording_copy.hpp"

#include <algorithm>

#include "bundle/redaction.hpp"
#include "recording/annotations.hpp"

namespace tokwatt::bundle {
namespace {

using recording::Outline;
using recording::Store;
using recording::StoredRecording;

void copy_records(const StoredRecording& source, bool redacting, Store& store) {
  constexpr std::size_t batch_records = 8192;
  Batch batch;
  const auto store_batch = [&] { store.append(std::exchange(batch, {})); };
  source.each_sample({}, [&](const DeviceSample& sample) {
    batch.samples.push_back(sample);
    if (batch.samples.size() == batch_records) store_batch();
  });
  source.each_metric({}, [&](const ServerMetric& metric) {
    batch.metrics.push_back(metric);
    if (batch.metrics.size() == batch_records) store_batch();
  });
  store_batch();
  for (const Level& level : source.levels()) {
    batch.requests = source.read_requests(level);
    if (redacting) std::ranges::for_each(batch.requests, redact);
    batch.tokens = source.read_tokens(level);
    store_batch();
  }
}

void put_outline(const Outline& outline, Store& store) {
  store.put(outline.info);
  for (const Level& level : outline.levels) store.put(level);
  for (const recording::Resume& resume : outline.resumes) store.add(resume);
  store.append({.processes = outline.processes, .events = outline.events});
}

}  // namespace

void copy_recording(const StoredRecording& source, bool is_run, bool redacting, const std::filesystem::path& folder) {
  Outline outline = source.outline();
  // The copy reads cleanly, and what was wrong with the original must still be said.
  for (const Warning& warning : source.warnings())
    outline.events.push_back({.code = warning.code, .message = warning.message});
  if (redacting) outline = redacted(std::move(outline));
  std::filesystem::create_directories(folder);
  Store store = Store::create(is_run ? recording::Database::for_writing(folder / recording::run_file_name)
                                     : recording::Database::temporary("the capture"));
  store.database().transaction([&] {
    put_outline(outline, store);
    copy_records(source, redacting, store);
  });
  if (!is_run) recording::export_annotated(StoredRecording(std::move(store), std::move(outline), {}), {}, folder);
}

}  // namespace tokwatt::bundle
