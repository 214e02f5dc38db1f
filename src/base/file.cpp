#include "base/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <random>
#include <system_error>
#include <utility>

#include "base/fail.hpp"
#include "tesseral/detail/replacing_file.hpp"

namespace tesseral {
namespace {

[[noreturn]] void fail_with_errno(const char* action, const std::string& path) {
  fail(Status::file, "cannot ", action, " ", path, ": ", std::generic_category().message(errno));
}

}  // namespace

// Without O_NONBLOCK, opening a pipe by mistake would wait for a writer.
InputFile::InputFile(std::string path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) fail_with_errno("open", path_);
  struct stat facts{};
  if (fstat(descriptor_, &facts) != 0 || !S_ISREG(facts.st_mode)) {
    close(descriptor_);
    fail(Status::file, path_, " is not a regular file");
  }
  size_ = facts.st_size;
}

InputFile::~InputFile() { close(descriptor_); }

void InputFile::read(Index offset, std::span<std::byte> into) const {
  while (!into.empty()) {
    const ssize_t got = pread(descriptor_, into.data(), into.size(), offset);
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) fail_with_errno("read", path_);
    if (got == 0) fail(Status::file, path_, " ends early, at byte ", offset);
    into = into.subspan(got);
    offset += got;
  }
}

namespace detail {

ReplacingFile::ReplacingFile(std::string path) : path_(std::move(path)) {
  std::error_code error;
  const std::filesystem::path target =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path_, error), error);
  if (error || target.empty()) fail(Status::file, "cannot write \"", path_, "\": it is not a usable path");
  struct stat old{};
  const bool exists = stat(target.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) fail(Status::file, path_, " exists and is not a regular file");
  target_ = target;
  std::random_device entropy;
  temporary_ = target.parent_path() / text(".tesseral-", entropy(), "-", entropy(), ".partial");
  descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : 0666);
  if (descriptor_ < 0) fail_with_errno("write", path_);
  // Its owner must be able to open it again, even if the old file is read-only.
  if (exists) fchmod(descriptor_, (old.st_mode & 0777) | 0600);
}

ReplacingFile::~ReplacingFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void ReplacingFile::append(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail_with_errno("write", path_);
    bytes = bytes.subspan(written);
  }
}

void ReplacingFile::commit(bool may_replace) {
  if (struct stat old{}; stat(target_.c_str(), &old) == 0) fchmod(descriptor_, old.st_mode & 0777);
  // The data must be on the disk before the name moves, or a crash could leave neither file.
  if (fsync(descriptor_) != 0 || close(std::exchange(descriptor_, -1)) != 0) fail_with_errno("write", path_);
  int status = renameat2(AT_FDCWD, temporary_.c_str(), AT_FDCWD, target_.c_str(), may_replace ? 0 : RENAME_NOREPLACE);
  // Some file systems, such as NFS, know no flags.
  if (status != 0 && errno == EINVAL && access(target_.c_str(), F_OK) != 0)
    status = rename(temporary_.c_str(), target_.c_str());
  if (status != 0) fail_with_errno(may_replace ? "replace" : "write", path_);
  temporary_.clear();
}

}  // namespace detail
}  // namespace tesseral
