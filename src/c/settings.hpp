#pragma once

#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tesseral/tesseral.hpp"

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
ColumnOptions column_options(DType dtype, const Settings& settings);
RowOptions row_options(DType dtype, const Settings& settings);
LMHeadOptions head_options(DType dtype, const Settings& settings);
CrossEntropyOptions cross_entropy_options(const Settings& settings);

/// Calls `visit(key, value)` for each key of a transform but `preset`, which only sets two others.
template <class Visit>
void for_each_transform_key(Index& max_order, SpectrumOptions& meaning, TransformOptions& options, const Visit& visit) {
  visit("max_order", max_order);
  visit("normalization", meaning.normalization);
  visit("phase", meaning.phase);
  visit("mode", options.mode);
  visit("layout", options.layout);
  visit("split", options.split);
  visit("latitudes", options.latitudes);
  visit("longitudes", options.longitudes);
  visit("points", options.points);
  visit("degrees", options.degrees);
  visit("orders", options.orders);
  visit("threads", options.threads);
  visit("workspace_limit", options.workspace_limit);
  visit("expected_fields", options.expected_fields);
  visit("table_limit", options.table_limit);
  visit("inner_product", options.inner_product);
  visit("radius", options.radius);
  visit("basis", options.basis);
  visit("ownership", options.ownership);
  visit("segments", options.segments);
  visit("short_rings", options.short_rings);
  visit("legendre", options.legendre);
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
