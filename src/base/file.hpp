#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "tesseral/shape.hpp"

// Both classes throw Error(file), naming the path.

namespace tesseral {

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

/// A file that takes its path only when it is complete and on the disk.
class ReplacingFile {
 public:
  explicit ReplacingFile(std::string path);
  ReplacingFile(const ReplacingFile&) = delete;
  ReplacingFile& operator=(const ReplacingFile&) = delete;
  ~ReplacingFile();

  void append(std::span<const std::byte> bytes);
  void commit();

 private:
  std::string path_;
  std::string target_;  ///< The path, with symbolic links followed.
  std::string temporary_;
  int descriptor_ = -1;
};

}  // namespace tesseral
