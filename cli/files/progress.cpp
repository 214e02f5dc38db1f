#include "files/progress.hpp"

#include <unistd.h>

#include <filesystem>
#include <iostream>

namespace tesseral::cli {
namespace {

/// Under mpirun a rank writes to a pipe, and it is the launcher that may have a terminal.
bool has_terminal() {
  if (isatty(STDERR_FILENO) != 0) return true;
  if (std::getenv("OMPI_COMM_WORLD_SIZE") == nullptr) return false;
  std::error_code ignored;
  const std::string target = std::filesystem::read_symlink(formatted("/proc/%d/fd/2", getppid()), ignored);
  return target.starts_with("/dev/pts/") || target.starts_with("/dev/tty");
}

}  // namespace

Progress::Progress(const Job& job, Index total_fields)
    : total_(total_fields),
      is_wanted_(job.is_root() && (job.options().progress || has_terminal())),
      next_seconds_(job.options().progress ? 0 : 0.5) {}

Progress::~Progress() {
  if (is_shown_) std::cerr << "\r\033[K" << std::flush;
}

void Progress::advance(Index fields) {
  done_ += fields;
  const double seconds = std::chrono::duration<double>(Clock::now() - start_).count();
  if (!is_wanted_ || seconds < next_seconds_) return;
  const double share = static_cast<double>(done_) / static_cast<double>(total_);
  std::cerr << '\r' + std::to_string(done_) + " of " + std::to_string(total_) +
                   formatted(" fields (%.0f%%), %.0f s left\033[K", 100 * share, seconds / share - seconds)
            << std::flush;
  is_shown_ = true;
  next_seconds_ = seconds + 0.25;
}

}  // namespace tesseral::cli
