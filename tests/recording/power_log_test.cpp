#include <gtest/gtest.h>

#include <random>

#include "base/files.hpp"
#include "base/format.hpp"
#include "recording/recording.hpp"
#include "recording/scratch.hpp"

namespace tokwatt::recording {
namespace {

/// Time 0 is ten seconds before midnight.
std::string date_at(int second) { return second < 10 ? "20260305" : "20260306"; }
std::string time_at(int second) {
  return second < 10 ? formatted("23:59:{:02}", 50 + second) : formatted("00:00:{:02}", second - 10);
}

std::string each_second(const std::function<std::string(int)>& rows) {
  std::string log;
  for (int second = -5; second < 40; ++second) log += rows(second);
  return log;
}

struct PowerLog : testing::Test {
  PowerLog() { write_file(folder / "requests.csv", "arrival_s,done_s,output_tokens\n0,5,10\n20,30,10\n"); }

  [[nodiscard]] std::vector<DeviceTrace> read(const ImportOptions& options) const {
    const auto capture = open_recording(folder.path, options);
    return capture->read(capture->levels().at(0)).devices;
  }
  [[nodiscard]] std::vector<DeviceTrace> read_log(const std::string& log, const char* offset = "2026/03/05 23:59:50",
                                                  const std::vector<std::string>& columns = {}) const {
    write_file(folder / "power.log", log);
    return read({{{folder / "power.log", offset, columns}}, {"all"}});
  }
  [[nodiscard]] std::vector<DeviceTrace> read_telemetry(const std::string& text, const char* gpu = "all") const {
    write_file(folder / "telemetry.csv", text);
    return read({.gpus = {gpu}});
  }

  static void expect_ramp(const DeviceTrace& gpu, int watts_at_zero) {
    ASSERT_EQ(gpu.samples.size(), 40);
    for (const Sample& sample : gpu.samples) EXPECT_EQ(sample.power_w, watts_at_zero + sample.time_s);
    EXPECT_EQ(gpu.idle.size(), 5);
  }

  Scratch folder;
};

TEST_F(PowerLog, DmonWithDatesAndSeveralGpus) {
  const std::string header =
      "#Date       Time        gpu    pwr  gtemp  mtemp   pclk  pviol  tviol\n"
      "#YYYYMMDD   HH:MM:SS    Idx      W      C      C    MHz      %   bool\n";
  const std::vector<DeviceTrace> gpus =
      read_log("nohup: ignoring input\n" + each_second([&](int second) {
                 return (second % 5 == 0 ? header : "") +
                        formatted(" {0}   {1}   0   {2}  60  -  1980  12  0\r\n {0}   {1}   1   {3}  -  -  -  0  1\r\n",
                                  date_at(second), time_at(second), 300 + second, 500 + second);
               }) +
               " 20260306   00:00:30   0   3");
  ASSERT_EQ(gpus.size(), 2);
  expect_ramp(gpus[0], 300);
  expect_ramp(gpus[1], 500);
  const Sample& first = gpus[0].samples[0];
  EXPECT_EQ(std::tuple(first.temperature_c, first.sm_clock_mhz, first.clock_event_reasons), std::tuple(60, 1980, 0x4U));
  EXPECT_FALSE(gpus[1].samples[0].temperature_c);
  EXPECT_EQ(gpus[1].samples[0].clock_event_reasons, 0x20U);
}

TEST_F(PowerLog, DmonWithoutDatesRunsOverMidnight) {
  const std::string rows = each_second([](int at) { return formatted("{}, 0, {}, 60\n", time_at(at), 300 + at); });
  for (const char* offset : {"2026/03/05 23:59:50", "23:59:50", "5"}) {
    expect_ramp(read_log("#Time, gpu, pwr, temp\n#HH:MM:SS, Idx, W, C\n" + rows, offset).at(0), 300);
  }
  expect_ramp(read_log(rows, "5", {"Time", "gpu", "pwr", "temp"}).at(0), 300);
  EXPECT_EQ(read_log("#Time gpu pwr temp\n" + rows, "00:00:00").at(0).samples.at(0).power_w, 310);
}

TEST_F(PowerLog, DmonMayBeStartedAgainWithOtherColumns) {
  expect_ramp(read_log(each_second([](int at) {
                return at < 20 ? formatted("#Time gpu pwr gtemp\n{} 0 {} 60\n", time_at(at), 300 + at)
                               : formatted("#Time gpu sm mem pwr\n{} 0 99 50 {}\n", time_at(at), 300 + at);
              })).at(0),
              300);
}

TEST_F(PowerLog, DmonThatCannotBeUsedSaysWhy) {
  const std::pair<const char*, const char*> faults[] = {
      {"# gpu pwr gtemp\n# Idx W C\n0 300 60\n", "line 1: this log of nvidia-smi dmon has no times"},
      {"#Date gpu pwr gtemp\n20260305 0 300 60\n", "Record it with -o DT"},
      {"#Time gpu sm mem\n23:59:50 0 99 50\n", "Record it with -s p"},
      {"#Time gpu pwr gtemp\n#HH:MM:SS Idx W C\n23:59:50 0 300\n", "line 3: the row has 3 values"},
      {"#Time gpu pwr\n\n23:59:50 0 3OO\n", "line 3: power.draw is '3OO'"},
      {"#Time gpu pwr\n23:00:00 0 1\n07:00:00 0 1\n15:00:00 0 1\n23:30:00 0 1\n", "more than a day"}};
  for (const auto& fault : faults) {
    EXPECT_TRUE(refuses<InputError>([&] { std::ignore = read_log(fault.first); }, fault.second));
  }
}

TEST_F(PowerLog, HostsThatAreNamedAreKeptApart) {
  const std::string dmon =
      each_second([](int at) { return formatted("a: {0} 0 {1}\nb: {0} 0 {2}\n", time_at(at), 300 + at, 500 + at); });
  const std::string rows =
      each_second([](int at) { return formatted("{0},a,0,{1}\n{0},b,0,{2}\n", at, 300 + at, 500 + at); });
  for (const std::vector<DeviceTrace>& gpus :
       {read_log("a: #Time gpu pwr\nb: #Time gpu pwr\n" + dmon),
        read_telemetry("time_s,hostname,index,power_w\n" + rows), read_telemetry("time_s,Node,gpu,power_w\n" + rows)}) {
    ASSERT_EQ(gpus.size(), 2);
    EXPECT_EQ(gpus[1].device.uuid, "b:0");
    expect_ramp(gpus[0], 300);
    expect_ramp(gpus[1], 500);
  }
  EXPECT_EQ(read_telemetry("time_s,host,index,power_w\n-9,A\xC2\xA0,0,1\n" + rows).size(), 2);
  // MIG instances repeat their board's power.
  const std::string instances = each_second([](int at) { return formatted("{0},1,0,300\n{0},2,0,300\n", at); });
  EXPECT_TRUE(refuses<InputError>([&] { std::ignore = read_telemetry("time_s,instance,index,power_w\n" + instances); },
                                  "several rows"));
  EXPECT_EQ(read_telemetry("time_s,host,note,power_w\n" + rows).size(), 2);
  EXPECT_FALSE(read_telemetry("time_s,host,index,power_w\n" + rows, "b:0").at(0).device.metered);
  EXPECT_TRUE(refuses<InputError>([&] { std::ignore = read_telemetry("time_s,host,index,power_w\n" + rows, "0"); },
                                  "fits 2 GPUs"));
}

struct Logger {
  double period_s;
  double start_s = 0;
  double watts = 500;
  double stop_s = 120;
};

/// Their rows in time order, each a little late.
std::string merged(const std::vector<Logger>& loggers, int decimals = 3, double jitter_s = 0.004) {
  std::mt19937 random(1);
  std::multimap<double, double> rows;
  for (const Logger& logger : loggers) {
    for (int row = 0; logger.start_s + row * logger.period_s < logger.stop_s; ++row) {
      const double time_s = logger.start_s + row * logger.period_s;
      rows.emplace(time_s + jitter_s * static_cast<double>(random() % 100) / 100,
                   logger.watts + static_cast<double>(random() % 10));
    }
  }
  std::string text = "time_s,index,power_w\n";
  for (const auto& [time_s, watts] : rows) text += formatted("{:.{}f},0,{}\n", time_s, decimals, watts);
  return text;
}

TEST_F(PowerLog, HostsThatAreNotNamedAreRefused) {
  int number = 0;
  for (const std::string& text :
       {merged({{0.2}, {0.2, 0.003}}), merged({{0.2}, {0.2, 0.07}}), merged({{1}, {1, 0.4}}), merged({{1}, {1}}, 0),
        merged({{0.2}, {0.2005, 0.1}}), merged({{0.5}, {0.5, 0.1}, {0.5, 0.35}}), merged({{0.2}, {0.2, 90.05}}),
        merged({{0.2}, {0.5, 0.03}}), merged({{0.2}, {1, 0.07}}), merged({{0.1}, {1, 0.05}}),
        merged({{0.2}, {0.2, 0.1, 100}})}) {
    EXPECT_TRUE(refuses<InputError>([&] { std::ignore = read_telemetry(text); }, "several hosts or GPUs")) << number++;
  }
}

TEST_F(PowerLog, OneUnsteadyLoggerIsNotTakenForTwo) {
  for (const std::string& text :
       {merged({{0.25}}, 1), merged({{1.5}}, 0), merged({{0.1}}, 3, 0.09), merged({{0.2, 0, 100, 60}, {1, 60}})}) {
    EXPECT_EQ(read_telemetry(text).size(), 1);
  }
}

}  // namespace
}  // namespace tokwatt::recording
