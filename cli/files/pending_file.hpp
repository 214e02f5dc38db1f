#pragma once

#include <filesystem>
#include <string>

namespace tesseral::cli {

/// An output under a temporary name. A file that already has its path stays whole until commit(). The temporary file
/// goes away on a failure or a signal that can be caught. There is one at a time.
class PendingFile {
 public:
  /// Refuses a path that is the input's, or that cannot be written.
  PendingFile(const std::string& path, const std::string& input);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  /// An empty file, to be overwritten and closed before commit().
  const std::filesystem::path& temporary() const { return temporary_; }
  [[noreturn]] void fail(const std::string& cause) const;
  void commit();

 private:
  std::filesystem::path path_;
  std::filesystem::path temporary_;
};

}  // namespace tesseral::cli
