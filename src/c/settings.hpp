#pragma once

#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "option_keys.hpp"

// Options by key, for every language other than C++. Each function refuses a key that it does not read.

namespace tesseral::bindings {

using Setting = std::variant<Index, double, std::string, std::vector<Index>>;
using Settings = std::map<std::string, Setting, std::less<>>;

struct TransformSettings {
  Spectrum spectrum;
  TransformOptions options;
};

/// For a binding to call before it copies a list of segments, which past the limit may not fit in memory twice.
inline void check_segment_count(Index count) {
  if (count > max_segments)
    throw Error(Status::limit_exceeded, "the number of segments is " + std::to_string(count) + "; the limit is " +
                                            std::to_string(max_segments));
}

GroupOptions group_options(const Settings& settings);
GridOptions grid_options(const Settings& settings);
TransformSettings transform_settings(Index truncation, DType dtype, const Settings& settings);
ConvolutionOptions convolution_options(const Settings& settings);
ColumnOptions column_options(DType dtype, const Settings& settings);
RowOptions row_options(DType dtype, const Settings& settings);
LMHeadOptions head_options(DType dtype, const Settings& settings);
CrossEntropyOptions cross_entropy_options(const Settings& settings);

/// Calls `visit(key, value)` for each key of a transform but `preset`, which only sets two others.
template <class Visit>
void for_each_transform_key(Index& max_order, SpectrumOptions& meaning, TransformOptions& options, const Visit& visit) {
  visit("max_order", max_order);
  for_each_option(meaning, visit);
  for_each_option(options, visit);
}

/// The enumerator whose name() is `choice`.
template <class Enum>
Enum parse_choice(std::string_view argument, std::string_view choice) {
  std::string accepted;
  for (int number = 0; std::string_view(name(static_cast<Enum>(number))) != "unknown"; ++number) {
    const auto candidate = static_cast<Enum>(number);
    if (choice == name(candidate)) return candidate;
    accepted.append(number > 0 ? ", " : "").append(name(candidate));
  }
  throw Error(Status::invalid_argument,
              std::string(argument) + " is '" + std::string(choice) + "'; it must be one of " + accepted);
}

}  // namespace tesseral::bindings
