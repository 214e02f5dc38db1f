#include "files/pending_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <random>

#include "job.hpp"

namespace tesseral::cli {
namespace {

namespace fs = std::filesystem;

std::atomic<const char*> to_remove = nullptr;

void remove_and_end(int number) {
  if (const char* path = to_remove.load()) unlink(path);
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void catch_signals() {
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXCPU}) {
    // nohup's choice stays.
    if (std::signal(number, remove_and_end) == SIG_IGN) std::signal(number, SIG_IGN);
  }
  // A write past a limit on file sizes then fails like one to a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
}

}  // namespace

PendingFile::PendingFile(const std::string& path, const std::string& input) {
  // Through a symbolic link, the file that it points to is replaced.
  std::error_code error;
  path_ = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) throw InputError(path + ": " + error.message());
  if (fs::equivalent(path_, input, error)) throw InputError(path + " is the input; write to another file");
  if (fs::exists(path_) && !fs::is_regular_file(path_)) throw InputError(path + " exists and is not a regular file");
  if (!fs::is_directory(path_.parent_path())) throw InputError(path + ": its folder does not exist");
  temporary_ = path_.parent_path() / formatted(".tesseral-%08x.partial", std::random_device()());
  catch_signals();
  const int descriptor = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0) throw InputError(path + ": " + std::strerror(errno));
  to_remove = temporary_.c_str();
  close(descriptor);
}

PendingFile::~PendingFile() {
  if (to_remove.load() != nullptr) unlink(temporary_.c_str());
  to_remove = nullptr;
}

void PendingFile::fail(const std::string& cause) const {
  throw std::runtime_error("cannot write " + path_.string() + ": " + cause);
}

void PendingFile::commit() {
  // The data must be on the disk before the name moves, or a crash could leave neither file.
  const int descriptor = open(temporary_.c_str(), O_RDONLY | O_CLOEXEC);
  const int failure = descriptor < 0 || fsync(descriptor) != 0 ? errno : 0;
  if (descriptor >= 0) close(descriptor);
  if (failure != 0) fail(std::strerror(failure));
  if (fs::exists(path_)) fs::permissions(temporary_, fs::status(path_).permissions());
  fs::rename(temporary_, path_);
  to_remove = nullptr;
}

}  // namespace tesseral::cli
