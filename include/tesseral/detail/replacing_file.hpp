#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "tesseral/export.h"

// For checkpoints and for the program. It is not installed, and may change.

namespace tesseral::detail {

/// A file that takes its path only when it is complete and on the disk. Until then it has a temporary name, and nobody
/// can read it who could not read the file that it replaces. Failures are Error(file), and name the path.
class TESSERAL_API ReplacingFile {
 public:
  explicit ReplacingFile(std::string path);
  ReplacingFile(const ReplacingFile&) = delete;
  ReplacingFile& operator=(const ReplacingFile&) = delete;
  ~ReplacingFile();

  /// For another library to write to, in place of append(). Empty after commit().
  const std::string& temporary() const { return temporary_; }
  void append(std::span<const std::byte> bytes);
  /// Without `may_replace`, it fails if the path has been taken meanwhile.
  void commit(bool may_replace = true);

 private:
  std::string path_;
  std::string target_;  ///< The path, with symbolic links followed.
  std::string temporary_;
  int descriptor_ = -1;
};

}  // namespace tesseral::detail
