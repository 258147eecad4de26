#include <gtest/gtest.h>

#include "base/files.hpp"
#include "base/format.hpp"
#include "recording/scratch.hpp"
#include "sensors/dcgm_fields.hpp"
#include "sensors/feed.hpp"
#include "sensors/live_meter.hpp"
#include "sensors/server_metrics.hpp"

namespace tokwatt::sensors {
namespace {

struct StandIn : testing::Test {
  StandIn() { setenv("TOKWATT_STAND_IN", (scratch / "orders").c_str(), 1); }
  void order(const std::string& orders) const { write_file(scratch / "orders", orders); }

  Poll poll(Sensor& sensor) {
    Poll result;
    sensor.poll(SteadyClock(time_s += 1), result);
    return result;
  }

  /// Collects until `enough` holds, however slow the machine is.
  static void collect_until(LiveMeter& meter, Batch& batch, const std::function<bool()>& enough) {
    for (SteadyClock clock; !enough() && clock.now_s() < 60; clock.sleep_until(clock.now_s() + 0.02))
      meter.collect(batch);
    ASSERT_TRUE(enough());
  }

  Scratch scratch;
  double time_s = 0;
};

TEST_F(StandIn, NvmlGivesEverySignal) {
  order("power_w 312.5 temperature_c 61 reasons 36 old_temperature_status 26");
  const auto nvml = open_nvml();
  EXPECT_EQ(nvml->found.at(0).device.power_limit_w, 700);
  EXPECT_EQ(nvml->found[0].device.driver, "999.0");
  const Sample sample = poll(*nvml).batch.samples.at(0).sample;
  EXPECT_EQ(std::tuple(sample.power_w, sample.instant_power_w, sample.temperature_c, sample.sm_clock_mhz),
            std::tuple(312.5, 312.5, 61, 1980));
  EXPECT_EQ(sample.clock_event_reasons, 0x24U);
  EXPECT_GE(sample.energy_j, 5000);
}

TEST_F(StandIn, NvmlLeavesWhatIsNotSupportedUnknown) {
  order("status 3 power_status 0");
  const Sample sample = poll(*open_nvml()).batch.samples.at(0).sample;
  EXPECT_EQ(sample.power_w, 100);
  EXPECT_FALSE(sample.energy_j || sample.temperature_c || sample.sm_clock_mhz || sample.clock_event_reasons);
  EXPECT_EQ(LiveMeter({}).warnings().at(0).code, "processes_unknown");
  order("status 3");
  EXPECT_TRUE(refuses<RunError>([] { LiveMeter meter({}); }, "neither power nor energy"));
  order("init_status 9");
  EXPECT_TRUE(refuses<RunError>([] { LiveMeter meter({}); }, "--sensor none"));
}

TEST_F(StandIn, NvmlFollowsProcesses) {
  const auto nvml = open_nvml();
  EXPECT_EQ(poll(*nvml).batch.processes.at(0).change, ProcessEvent::Change::present);
  EXPECT_TRUE(poll(*nvml).batch.processes.empty());
  order("processes 100");
  const std::vector<ProcessEvent> joined = poll(*nvml).batch.processes;
  EXPECT_EQ(joined.size(), 99);
  EXPECT_EQ(std::pair(joined.back().pid, joined.back().change), std::pair(1099U, ProcessEvent::Change::joined));
  order("processes_status 999");
  EXPECT_TRUE(poll(*nvml).batch.processes.empty());
  order("processes 99");
  EXPECT_EQ(poll(*nvml).batch.processes.at(0).change, ProcessEvent::Change::left);
}

TEST_F(StandIn, MeterNeedsAClearChoice) {
  order("gpus 3 handle_status.0 4 mig.2 1");
  EXPECT_TRUE(refuses<InputError>([] { LiveMeter meter({}); }, "2 GPUs found and none chosen"));
  EXPECT_TRUE(refuses<InputError>([] { LiveMeter meter({.gpus = {"MIG-1234"}}); }, "whole board"));
  EXPECT_TRUE(refuses<InputError>([] { LiveMeter meter({{"none", "nvml"}}); }, "beside another"));
  EXPECT_TRUE(refuses<InputError>([] { LiveMeter meter({{"dcmg:http://a:secret@b"}}); }, "not 'dcmg:...'"));
  EXPECT_TRUE(LiveMeter({{"none"}}).devices().empty());
  EXPECT_EQ(LiveMeter({.gpus = {"1"}}).warnings().size(), 1);
  EXPECT_EQ(LiveMeter({.gpus = {"2"}}).warnings().at(1).code, "mig_shared_board");
}

TEST_F(StandIn, MeterOutlivesANeighbourButNotAMeteredGpu) {
  order("gpus 2");
  LiveMeter meter({.gpus = {"GPU-00000001"}});
  meter.watch_server([] { return "vllm:num_requests_waiting 3\n"; });
  meter.start(SteadyClock(-10));
  Batch batch;
  collect_until(meter, batch, [&] { return batch.samples.size() >= 4 && !batch.metrics.empty(); });
  EXPECT_EQ(batch.processes.at(0).device, 1);
  order("gpus 2 status.0 15");
  collect_until(meter, batch, [&] { return !batch.events.empty(); });
  EXPECT_FALSE(batch.events[0].invalidates);
  order("gpus 2 status 15");
  EXPECT_TRUE(refuses<RunError>([&] { collect_until(meter, batch, [] { return false; }); }, "fallen off the bus"));
  EXPECT_TRUE(batch.events.back().invalidates);
}

TEST_F(StandIn, ASilentGpuIsLostButAPausedProcessIsNot) {
  Feed feed(*open_nvml(), {0});
  Batch batch;
  for (const double now_s : {0, 600}) feed.pass_on({}, now_s, batch);
  EXPECT_FALSE(feed.loss());
  for (int now_s = 601; now_s < 612; ++now_s) feed.pass_on({}, now_s, batch);
  EXPECT_TRUE(feed.loss());
  EXPECT_EQ(batch.events.size(), 1);
}

TEST_F(StandIn, AmdReadsEachReleasesRecords) {
  for (const char* version : {"24", "25", "26"}) {
    order(std::string("power_w 640 hot 1 partitions 8 gpus 2 temperature_c 71000 version ") + version);
    const auto amd = open_amd();
    ASSERT_EQ(amd->found.size(), 2);
    EXPECT_EQ(amd->found[1].device.index, 8);
    EXPECT_EQ(amd->found[1].device.power_limit_w, 750);
    const Sample sample = poll(*amd).batch.samples.at(1).sample;
    EXPECT_EQ(std::tuple(sample.power_w, sample.temperature_c, sample.clock_event_reasons), std::tuple(640, 71, 0x24U));
    EXPECT_NEAR(*sample.energy_j, 5000 + 640 * 30, 640 * 30 + 1);
  }
  order("hot 255");
  EXPECT_FALSE(open_amd()->found.at(0).reading.clock_event_reasons);
}

TEST_F(StandIn, RaplAddsTheRangeAtAWrapAndNeverGoesNegative) {
  const auto set = [&](const std::string& file, const char* text) { write_file(scratch.path / file, text); };
  for (const auto& [zone, name] : {std::pair("intel-rapl:0", "package-0"),
                                   {"intel-rapl:1", "package-1"},
                                   {"intel-rapl:0:0", "core"},
                                   {"intel-rapl:2", "psys"},
                                   {"intel-rapl-mmio:0", "package-0"}}) {
    set(zone + std::string("/name"), name);
    set(zone + std::string("/energy_uj"), "4000000000\n");
  }
  set("intel-rapl:0/max_energy_range_uj", "4100000000\n");
  const auto rapl = open_rapl(scratch.path);
  ASSERT_EQ(rapl->found.size(), 2);
  EXPECT_EQ(rapl->found[1].caveats.at(0).code, "rapl_range_unknown");
  poll(*rapl);
  for (const char* file : {"intel-rapl:0/energy_uj", "intel-rapl:1/energy_uj"}) set(file, "10000\n");
  const std::vector<DeviceSample> wrapped = poll(*rapl).batch.samples;
  EXPECT_EQ(wrapped.at(0).sample.energy_j, 4100.01);
  EXPECT_GT(wrapped[0].sample.power_w, 0);
  EXPECT_FALSE(wrapped.at(1).sample.power_w);

  std::filesystem::remove(scratch / "intel-rapl:1/energy_uj");
  EXPECT_TRUE(refuses<RunError>([&] { open_rapl(scratch.path); }, "sudo chmod a+r"));
  EXPECT_TRUE(refuses<RunError>([&] { open_rapl(scratch / "absent"); }, "no RAPL package"));
}

TEST(Exposition, ReadsLabelsAndPassesOverWhatIsBroken) {
  const auto values = parse_exposition(
      "# HELP a b\r\na{x=\"1,\\\"}\\\\\", y=\"\",} 1.5e3 1700000000\r\nb{x=\"open 2\nc NaN\nd{ 3\n e\t-4",
      [](auto) { return true; });
  ASSERT_EQ(values.size(), 2);
  EXPECT_EQ(values[0].series.label("x"), "1,\"}\\");
  EXPECT_EQ(values[0].value, 1500);
  EXPECT_EQ(values[1].value, -4);
}

TEST(ServerMetrics, SumEnginesAndAverageShares) {
  const auto metrics = server_metrics(
      "vllm:num_requests_waiting{engine=\"0\"} 2\nvllm:num_requests_waiting{engine=\"1\"} 5\n"
      "vllm:num_requests_waiting_by_reason 9\nvllm:gpu_cache_usage_perc 1\n"
      "vllm:kv_cache_usage_perc{engine=\"0\"} 0.25\nvllm:kv_cache_usage_perc{engine=\"1\"} 0.75\n",
      0);
  ASSERT_EQ(metrics.size(), 2);
  EXPECT_EQ(std::pair(metrics[0].name, metrics[0].value), std::pair(std::string("requests_waiting"), 7.0));
  EXPECT_EQ(metrics[1].value, 0.5);
}

std::map<std::string, double> figures_on(std::string_view page) {
  std::map<std::string, double> figures;
  for (const ServerMetric& metric : server_metrics(page, 0)) figures[metric.name] = metric.value;
  return figures;
}

TEST(ServerMetrics, EachEngineGivesItsTokensAndQueue) {
  const std::map<std::string, double> expected{
      {"prompt_tokens_total", 1}, {"generation_tokens_total", 2}, {"requests_running", 3}, {"requests_waiting", 4}};
  for (const char* page :
       {"trtllm_prompt_tokens_total{model_name=\"m\"} 1\ntrtllm_generation_tokens_total 2\n"
        "trtllm_num_requests_running 3\ntrtllm_num_requests_waiting 4\n",
        "tgi_request_input_length_sum 1\ntgi_request_input_length_count 9\ntgi_request_generated_tokens_sum 2\n"
        "tgi_batch_current_size 3\ntgi_queue_size 4\n",
        "llamacpp:prompt_tokens_total 1\nllamacpp:tokens_predicted_total 2\nllamacpp:requests_processing 3\n"
        "llamacpp:requests_deferred 4\n",
        "sglang:prompt_tokens_total{priority=\"0\"} 1\nsglang:generation_tokens_total{priority=\"\"} 1\n"
        "sglang:generation_tokens_total{priority=\"5\"} 1\nsglang:num_running_reqs{priority=\"\"} 3\n"
        "sglang:num_running_reqs{priority=\"0\"} 2\nsglang:num_running_reqs{priority=\"5\"} 1\n"
        "sglang:num_queue_reqs{priority=\"\"} 4\nsglang:num_queue_reqs{priority=\"0\"} 4\n"}) {
    EXPECT_EQ(figures_on(page), expected) << page;
  }
}

/// Collects every 30 s, and repeats its board for two MIG instances.
DcgmReadings slow_exporter_at(int time_s) {
  const int collections = (time_s + 10) / 30;
  DcgmReadings readings;
  for (const char* instance : {"1", "2"}) {
    const std::vector<std::pair<std::string, std::string>> labels{{"UUID", "GPU-a"}, {"GPU_I_ID", instance}};
    readings.add({"DCGM_FI_DEV_POWER_USAGE", labels}, time_s, 200);
    readings.add({"DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", labels}, time_s, 6e6 * collections);
    readings.add({"DCGM_FI_DEV_GPU_TEMP", labels}, time_s, 0x7FFFFFF0);
  }
  return readings;
}

std::vector<Found> exported_with(const std::vector<std::string>& labels) {
  DcgmReadings readings;
  for (const std::string& one : labels)
    readings.add(parse_exposition("DCGM_FI_DEV_POWER_USAGE{" + one + "} 1", [](auto) { return true; }).at(0).series, 0,
                 500);
  return ExportedGpus(readings, "prometheus", "").found();
}

TEST(Exporter, NeverTakesTwoHostsForOne) {
  for (const std::string label : {"hostname", "Hostname", "node", "instance", R"(Hostname="localhost",instance)"}) {
    const auto on_two_hosts = [&](const std::string& first, const std::string& second) {
      return exported_with(
          {formatted(R"({}gpu="0",{}="a")", first, label), formatted(R"({}gpu="0",{}="b")", second, label)});
    };
    EXPECT_EQ(on_two_hosts(R"(UUID="GPU-1",)", R"(UUID="GPU-2",)").at(1).device.host, "b") << label;
    EXPECT_EQ(on_two_hosts("", "").at(1).device.uuid, "b:0") << label;
    EXPECT_TRUE(refuses<InputError>([&] { on_two_hosts(R"(UUID="GPU-1",)", R"(UUID="GPU-1",)"); }, "one GPU or two"));
  }
  EXPECT_EQ(exported_with({R"(UUID="GPU-1",instance="a",job="x")", R"(UUID="GPU-1",instance="a",job="y")"}).size(), 1);
}

TEST(Exporter, GivesEachUpdateOnceAtItsTruePeriod) {
  ExportedGpus gpus(slow_exporter_at(0), "dcgm", "host");
  ASSERT_EQ(gpus.found().size(), 1);
  std::vector<DeviceSample> samples;
  for (int time_s = 0; time_s < 60; ++time_s)
    std::ranges::copy(gpus.updates_in(slow_exporter_at(time_s), 0), std::back_inserter(samples));
  ASSERT_EQ(samples.size(), 3);
  EXPECT_FALSE(samples[0].sample.energy_j || samples[0].sample.temperature_c);
  EXPECT_EQ(std::tuple(samples[1].sample.time_s, samples[1].sample.energy_j), std::tuple(20, 6000));
  EXPECT_EQ(std::tuple(samples[2].sample.time_s, samples[2].sample.power_w), std::tuple(50, 200));
}

}  // namespace
}  // namespace tokwatt::sensors
