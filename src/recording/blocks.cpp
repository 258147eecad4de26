#include "recording/blocks.hpp"

#include <array>
#include <bit>
#include <cstring>
#include <type_traits>

#include "recording/varint.hpp"

namespace tokwatt::recording {
namespace {

static_assert(std::endian::native == std::endian::little);

// A number is one varint: absent; raw, with its bytes after it; or the change since the field's last value, counted in
// the field's steps. Sensors and clocks give whole milliwatts and nanoseconds, so nearly all take the short form.
constexpr std::uint64_t absent = 0;
constexpr std::uint64_t raw = 1;
constexpr std::uint64_t first_change = 2;
constexpr double most_steps = 0x1p61;

constexpr unsigned retried_flag = 1;
constexpr unsigned hidden_tokens_flag = 2;
constexpr unsigned turn_flag = 4;
constexpr unsigned outgrown_flag = 8;

constexpr double whole = 1;
constexpr double milli = 1e3;
constexpr double nano = 1e9;

/// A field's last value, in steps. Unsigned, so that a damaged block wraps around and does no worse.
using Last = std::uint64_t;
using Lasts = std::array<Last, 16>;

template <typename Value>
std::int64_t to_steps(Value value, double per_unit) {
  if constexpr (sizeof(Value) <= 4 && std::is_integral_v<Value>) return value;
  const double scaled = static_cast<double>(value) * per_unit;
  return std::abs(scaled) < most_steps ? std::llrint(scaled) : 0;
}

template <typename Value>
Value from_steps(std::int64_t steps, double per_unit) {
  if constexpr (std::is_floating_point_v<Value>) return static_cast<Value>(static_cast<double>(steps) / per_unit);
  return static_cast<Value>(steps);
}

class Packer {
 public:
  template <typename Value>
  void number(const Value& value, Last& last, double per_unit = whole) {
    const std::int64_t steps = to_steps(value, per_unit);
    if (from_steps<Value>(steps, per_unit) == value) {
      const auto change = static_cast<std::int64_t>(steps - last);
      varint(first_change + ((static_cast<std::uint64_t>(change) << 1) ^ static_cast<std::uint64_t>(change >> 63)));
      last = steps;
    } else {
      varint(raw);
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    }
  }

  template <typename Value>
  void number(const Compact<Value>& value, Last& last, double per_unit = whole) {
    if (!value || !std::isfinite(*value)) return varint(absent);
    number(*value, last, per_unit);
  }

  template <typename Value>
  void choice(Value value, std::uint64_t /*count*/) {
    varint(static_cast<std::uint64_t>(value));
  }

  template <typename List>
  void length(const List& list) {
    varint(list.size());
  }

  void text(const std::string& text) {
    length(text);
    bytes += text;
  }

  std::string bytes;

 private:
  void varint(std::uint64_t value) { append_varint(bytes, value); }
};

class Unpacker {
 public:
  explicit Unpacker(std::string_view block) : rest_(block) {}

  template <typename Value>
  void number(Compact<Value>& value, Last& last, double per_unit = whole) {
    if (const std::uint64_t form = varint(); form != absent) value = present<Value>(form, last, per_unit);
  }

  template <typename Value>
  void number(Value& value, Last& last, double per_unit = whole) {
    value = present<Value>(varint(), last, per_unit);
  }

  template <typename Value>
  void choice(Value& value, std::uint64_t count) {
    value = static_cast<Value>(below(count));
  }

  template <typename List>
  void length(List& list) {
    list.resize(below(rest_.size()));
  }

  void text(std::string& text) { text = take(varint()); }

  [[nodiscard]] bool damaged() const { return damaged_; }
  [[nodiscard]] bool more() const { return !damaged_ && !rest_.empty(); }

 private:
  template <typename Value>
  Value present(std::uint64_t form, Last& last, double per_unit) {
    if (form >= first_change) {
      const std::uint64_t zigzag = form - first_change;
      last += (zigzag >> 1) ^ -(zigzag & 1);
      return from_steps<Value>(static_cast<std::int64_t>(last), per_unit);
    }
    Value value{};
    const std::string_view bytes = take(sizeof value);
    std::memcpy(&value, bytes.data(), bytes.size());
    if (form != raw || !std::isfinite(value)) damaged_ = true;
    return value;
  }

  std::uint64_t varint() {
    const std::optional<std::uint64_t> value = take_varint(rest_);
    if (!value) damaged_ = true;
    return value.value_or(0);
  }

  std::uint64_t below(std::uint64_t limit) {
    const std::uint64_t value = varint();
    if (value >= limit) damaged_ = true;
    return damaged_ ? 0 : value;
  }

  std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) damaged_ = true;
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view rest_;
  bool damaged_ = false;
};

// Each layout is written once, for both directions.
template <typename Record, typename Kind>
concept Is = std::is_same_v<std::remove_const_t<Record>, Kind>;

void layout(auto& coder, Is<DeviceSample> auto& record, std::vector<Lasts>& by_device) {
  coder.choice(record.device, max_devices);
  if (static_cast<std::size_t>(record.device) >= by_device.size()) by_device.resize(record.device + 1);
  Lasts& last = by_device[record.device];
  coder.number(record.sample.time_s, last[0], nano);
  coder.number(record.sample.energy_j, last[1], milli);
  coder.number(record.sample.power_w, last[2], milli);
  coder.number(record.sample.instant_power_w, last[3], milli);
  coder.number(record.sample.temperature_c, last[4]);
  coder.number(record.sample.sm_clock_mhz, last[5]);
  coder.number(record.sample.clock_event_reasons, last[6]);
}

void layout(auto& coder, Is<Request> auto& request, std::vector<Lasts>& lasts) {
  Lasts& last = lasts.front();
  coder.number(request.id, last[0]);
  coder.number(request.due_s, last[1], nano);
  for (auto* time_s :
       {&request.sent_s, &request.first_token_s, &request.first_answer_s, &request.last_token_s, &request.done_s}) {
    coder.number(*time_s, last[1], nano);
  }
  coder.choice(request.outcome, 4);
  // Format 1 has only the first flag.
  unsigned flags = (request.retried ? retried_flag : 0) | (request.hidden_tokens ? hidden_tokens_flag : 0) |
                   (request.turn ? turn_flag : 0) | (request.outgrown ? outgrown_flag : 0);
  coder.choice(flags, 2 * outgrown_flag);
  if constexpr (requires { request.retried = true; }) {
    request.retried = (flags & retried_flag) != 0;
    request.outgrown = (flags & outgrown_flag) != 0;
  }
  if ((flags & turn_flag) != 0) {
    coder.number(request.conversation, last[12]);
    coder.number(request.turn, last[13]);
    coder.number(request.turns, last[14]);
  }
  if ((flags & hidden_tokens_flag) != 0) coder.number(request.hidden_tokens, last[11]);
  coder.number(request.asked_input_tokens, last[2]);
  coder.number(request.asked_output_tokens, last[3]);
  coder.number(request.input_tokens, last[4]);
  coder.number(request.output_tokens, last[5]);
  coder.number(request.cached_tokens, last[6]);
  coder.number(request.chunks, last[7]);
  coder.number(request.http_status, last[8]);
  coder.text(request.error);
  std::vector<GapCount> gaps = request.gaps.counts();
  coder.length(gaps);
  for (GapCount& gap : gaps) {
    coder.number(gap.bucket, last[9]);
    coder.number(gap.count, last[10]);
  }
  if constexpr (requires { request.gaps = {}; }) request.gaps = Gaps::of(gaps);
}

void layout(auto& coder, Is<TokenBin> auto& bin, std::vector<Lasts>& lasts) {
  coder.number(bin.bin, lasts.front()[0]);
  coder.number(bin.tokens, lasts.front()[1]);
}

void layout(auto& coder, Is<ServerMetric> auto& metric, std::vector<Lasts>& lasts) {
  coder.number(metric.time_s, lasts.front()[0], nano);
  coder.text(metric.name);
  coder.number(metric.value, lasts.front()[1]);
}

template <typename Record>
std::string pack_all(std::span<const Record> records) {
  Packer packer;
  std::vector<Lasts> lasts(1);
  for (const Record& record : records) layout(packer, record, lasts);
  return std::move(packer.bytes);
}

template <typename Record>
bool unpack_all(std::string_view block, std::vector<Record>& records) {
  Unpacker unpacker(block);
  std::vector<Lasts> lasts(1);
  records.clear();
  while (unpacker.more()) layout(unpacker, records.emplace_back(), lasts);
  return !unpacker.damaged();
}

}  // namespace

std::string pack(std::span<const DeviceSample> samples) { return pack_all(samples); }
std::string pack(std::span<const Request> requests) { return pack_all(requests); }
std::string pack(std::span<const TokenBin> tokens) { return pack_all(tokens); }
std::string pack(std::span<const ServerMetric> metrics) { return pack_all(metrics); }

bool unpack(std::string_view block, std::vector<DeviceSample>& samples) { return unpack_all(block, samples); }
bool unpack(std::string_view block, std::vector<Request>& requests) { return unpack_all(block, requests); }
bool unpack(std::string_view block, std::vector<TokenBin>& tokens) { return unpack_all(block, tokens); }
bool unpack(std::string_view block, std::vector<ServerMetric>& metrics) { return unpack_all(block, metrics); }

}  // namespace tokwatt::recording
