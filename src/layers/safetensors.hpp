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
  /// For a file of `file_size` bytes whose header is `json`. Refuses it unless its tensors tile the data exactly.
  SafetensorsHeader(std::string path, std::string_view json, Index file_size);

  bool contains(const std::string& name) const { return entries_.contains(name); }
  /// Refuses a tensor that is missing, of another shape, or of a type that no layer reads.
  StoredTensor find(const std::string& name, const Shape& shape) const;

 private:
  /// As the header says. A tensor that is never asked for may be of any of the format's types.
  struct Entry {
    std::optional<std::string> type;
    std::optional<std::vector<Index>> shape;
    std::optional<std::vector<Index>> offsets;
  };
  class Reader;

  std::string describe(const std::string& name) const;
  void check_entry(const std::string& name, const Entry& entry) const;
  void check_tiling(Index data_bytes) const;

  std::string path_;
  Index data_begin_;
  std::map<std::string, Entry> entries_;
};

/// All bytes before the data, for tensors that follow in this order.
std::string encode_safetensors_header(const std::vector<StoredTensor>& tensors);

}  // namespace tesseral
