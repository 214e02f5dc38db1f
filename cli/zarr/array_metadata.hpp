#pragma once

#include <nlohmann/json.hpp>

#include "cf/array_file.hpp"

// What the JSON files of a Zarr store say. Failures are InputErrors without a path.

namespace tesseral::cli {

/// How an array's values lie in its chunks' files.
struct ChunkForm {
  std::vector<std::size_t> shape;
  /// The bytes of one stored value. It is 0 for texts of any length.
  std::size_t width = 0;
  /// Whether texts have four bytes for each letter.
  bool has_wide_letters = false;
  bool is_big_endian = false;
  bool is_column_major = false;
  /// In the order in which they were applied.
  std::vector<std::string> compressors{};
  /// What stands for each value of a chunk that has no file, as it is stored in memory.
  Values fill{Values::Type::u8, 0};
  /// A chunk's file is named by this, and its indices with the separator between them.
  std::string prefix{};
  char separator = '.';
};

struct ArrayMetadata {
  StoredVariable variable;
  ChunkForm chunks;
};

/// It takes NaN and Infinity, which Python writes.
nlohmann::ordered_json parse_zarr_json(const std::string& text);
Attributes zarr_attributes(const nlohmann::ordered_json& object);
/// From version 3's zarr.json, or from version 2's .zarray with its .zattrs under "attributes". An array that is stored
/// in a way that is not read has a defect.
ArrayMetadata describe_array(const std::string& name, const nlohmann::ordered_json& description);

}  // namespace tesseral::cli
