#pragma once

#include <string>
#include <vector>

#include "tesseral/detail/replacing_file.hpp"

namespace tesseral::cli {

/// An output under a temporary name. A file that already has its path stays whole until commit(). The temporary file
/// goes away on a failure or a signal that can be caught. There is one at a time.
class PendingFile {
 public:
  /// Refuses a path that is an input's, or that cannot be written.
  PendingFile(const std::string& path, const std::vector<std::string>& inputs);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  /// An empty file, to be overwritten and closed before commit().
  const std::string& temporary() const { return temporary_; }
  [[noreturn]] void fail(const std::string& cause) const;
  void commit() { file_.commit(); }

 private:
  std::string path_;
  detail::ReplacingFile file_;
  std::string temporary_;
};

}  // namespace tesseral::cli
