#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"
#include "tesseral/checkpoint.hpp"

// A safetensors file is the header's length in 8 little-endian bytes, the header in JSON, and the row-major tensors.

namespace tesseral {

struct StoredTensor {
  std::string name;
  StoredType type = StoredType::f32;
  Shape shape;
  Index offset = 0;  ///< In the file.
};

class SafetensorsHeader {
 public:
  explicit SafetensorsHeader(const InputFile& file);
  /// For a file of `file_size` bytes whose header is `json`.
  SafetensorsHeader(std::string path, std::string_view json, Index file_size);

  bool contains(const std::string& name) const { return entries_.contains(name); }
  /// Refuses a tensor that is missing, of another shape or an unknown type, or not all in the file.
  StoredTensor find(const std::string& name, const Shape& shape) const;

 private:
  /// As the header says. A tensor that is never asked for may be of any kind.
  struct Entry {
    std::string type;
    std::optional<Shape> shape;
    std::optional<Shape> offsets;
  };
  class Reader;

  std::string path_;
  Index data_begin_;
  Index file_size_;
  std::map<std::string, Entry> entries_;
};

/// All bytes before the data, for tensors that follow in this order.
std::string encode_safetensors_header(const std::vector<StoredTensor>& tensors);

}  // namespace tesseral
