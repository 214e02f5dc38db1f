#pragma once

#include <sys/types.h>

#include <string>

#include "options.hpp"
#include "tesseral/detail/replacing_file.hpp"

namespace tesseral::cli {

/// Refuses a path that is an input's, that is taken unless --overwrite is given, or whose folder does not exist.
void check_output_path(const std::string& path, const Options& options);

/// An output under a temporary name. A file that already has its path stays whole until commit(). The temporary file
/// goes away however the process ends. There is one at a time.
class PendingFile {
 public:
  PendingFile(const std::string& path, const Options& options);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  /// An empty file, to be overwritten and closed before commit().
  const std::string& temporary() const { return temporary_; }
  [[noreturn]] void fail(const std::string& cause) const;
  /// Counts bytes that have been written, and now and then starts them on their way to the disk, which commit() waits
  /// for.
  void start_saving(Index bytes);
  void commit() { file_.commit(may_replace_); }

 private:
  void start_janitor();

  std::string path_;
  bool may_replace_;
  detail::ReplacingFile file_;
  std::string temporary_;
  Index unsaved_ = 0;
  pid_t janitor_ = -1;
  int to_janitor_ = -1;
};

}  // namespace tesseral::cli
