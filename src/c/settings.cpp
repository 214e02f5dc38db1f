#include "c/settings.hpp"

#include <algorithm>
#include <charconv>
#include <limits>
#include <type_traits>

namespace tesseral::bindings {
namespace {

[[noreturn]] void refuse(std::string_view key, const std::string& complaint) {
  throw Error(Status::invalid_argument, "option " + std::string(key) + " " + complaint);
}

template <class T>
const T& expect(std::string_view key, const Setting& setting, const char* wanted) {
  if (!std::holds_alternative<T>(setting)) refuse(key, std::string("must be ") + wanted);
  return std::get<T>(setting);
}

Device parse_device(std::string_view key, const std::string& given) {
  if (given == "cpu") return Device::cpu();
  if (given == "cuda") return Device::cuda();
  if (constexpr std::string_view prefix = "cuda:"; given.starts_with(prefix)) {
    int index = -1;
    const char* end = given.data() + given.size();
    if (std::from_chars(given.data() + prefix.size(), end, index).ptr == end && index >= 0) return Device::cuda(index);
  }
  refuse(key, "is '" + given + "'; it must be cpu, cuda or cuda:N");
}

template <class T>
T convert(std::string_view key, const Setting& setting) {
  if constexpr (std::is_same_v<T, double>) {
    const Index* whole = std::get_if<Index>(&setting);
    return whole != nullptr ? static_cast<double>(*whole) : expect<double>(key, setting, "a number");
  } else if constexpr (std::is_integral_v<T>) {
    const Index value = expect<Index>(key, setting, std::is_same_v<T, bool> ? "a switch, 0 or 1" : "an integer");
    constexpr Index least = std::numeric_limits<T>::min();
    constexpr Index most = std::numeric_limits<T>::max();
    if (value < least || value > most) {
      refuse(key, "is " + std::to_string(value) + "; it must be from " + std::to_string(least) + " to " +
                      std::to_string(most));
    }
    return static_cast<T>(value);
  } else if constexpr (std::is_enum_v<T>) {
    return parse_choice<T>("option " + std::string(key), expect<std::string>(key, setting, "a name"));
  } else if constexpr (std::is_same_v<T, Device>) {
    return parse_device(key, expect<std::string>(key, setting, "a name"));
  } else if constexpr (std::is_same_v<T, std::optional<Index>>) {
    return convert<Index>(key, setting);
  } else if constexpr (std::is_same_v<T, std::optional<Partition>>) {
    return Partition::from_counts(expect<std::vector<Index>>(key, setting, "a list of counts"));
  } else if constexpr (std::is_same_v<T, std::optional<std::vector<Segment>>>) {
    const char* wanted = "a list with a ring, a first point and a count for each segment";
    const auto& numbers = expect<std::vector<Index>>(key, setting, wanted);
    if (numbers.size() % 3 != 0) refuse(key, std::string("must be ") + wanted);
    std::vector<Segment> segments;
    for (std::size_t i = 0; i < numbers.size(); i += 3)
      segments.push_back({numbers[i], numbers[i + 1], numbers[i + 2]});
    return segments;
  } else {
    return expect<std::string>(key, setting, "a text");
  }
}

class Reader {
 public:
  explicit Reader(const Settings& settings) : settings_(settings) {}

  /// Leaves `value` alone unless the key is set.
  template <class T>
  void read(std::string_view key, T& value) {
    known_.push_back(key);
    if (const auto found = settings_.find(key); found != settings_.end()) value = convert<T>(key, found->second);
  }

  void refuse_others() const {
    for (const auto& entry : settings_) {
      if (std::ranges::find(known_, entry.first) != known_.end()) continue;
      std::string accepted;
      for (const std::string_view key : known_) accepted.append(accepted.empty() ? "" : ", ").append(key);
      refuse(entry.first, "is not one of " + accepted);
    }
  }

 private:
  const Settings& settings_;
  std::vector<std::string_view> known_;
};

template <class Options>
Options read_options(const Settings& settings, Options options) {
  Reader reader(settings);
  for_each_option(options, [&](const char* key, auto& value) { reader.read(key, value); });
  reader.refuse_others();
  return options;
}

}  // namespace

GroupOptions group_options(const Settings& settings) { return read_options(settings, GroupOptions()); }
GridOptions grid_options(const Settings& settings) { return read_options(settings, GridOptions()); }

TransformSettings transform_settings(Index truncation, DType dtype, const Settings& settings) {
  Reader reader(settings);
  std::string preset;
  reader.read("preset", preset);
  if (!preset.empty() && preset != "ecmwf") refuse("preset", "is '" + preset + "'; it must be ecmwf");
  SpectrumOptions meaning = preset.empty() ? SpectrumOptions{} : SpectrumOptions::ecmwf();
  Index max_order = truncation;
  TransformOptions options{.dtype = dtype};
  for_each_transform_key(max_order, meaning, options, [&](const char* key, auto& value) { reader.read(key, value); });
  reader.refuse_others();
  return {Spectrum::trapezoidal(truncation, max_order, meaning), options};
}

ConvolutionOptions convolution_options(const Settings& settings) {
  return read_options(settings, ConvolutionOptions());
}

ColumnOptions column_options(DType dtype, const Settings& settings) {
  ColumnOptions options = read_options(settings, ColumnOptions{.dtype = dtype});
  const ColumnLayout& layout = options.layout;
  if (layout.kind < ColumnLayout::Kind::merged_qkv && (layout.query_heads | layout.kv_heads | layout.head_size) != 0)
    refuse("layout", std::string("is ") + name(layout.kind) + "; heads need merged_qkv or kv");
  return options;
}

RowOptions row_options(DType dtype, const Settings& settings) {
  return read_options(settings, RowOptions{.dtype = dtype});
}

LMHeadOptions head_options(DType dtype, const Settings& settings) {
  return read_options(settings, LMHeadOptions{.dtype = dtype});
}

CrossEntropyOptions cross_entropy_options(const Settings& settings) {
  return read_options(settings, CrossEntropyOptions());
}

}  // namespace tesseral::bindings
