#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "tesseral/shape.hpp"

namespace tesseral {

/// Failures are Error(file), and name the path.
class InputFile {
 public:
  explicit InputFile(std::string path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  const std::string& path() const { return path_; }
  Index size() const { return size_; }
  void read(Index offset, std::span<std::byte> into) const;

 private:
  std::string path_;
  int descriptor_;
  Index size_ = 0;
};

}  // namespace tesseral
