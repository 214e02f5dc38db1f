#include "pending_file.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>

#include "options.hpp"

namespace tesseral::cli {
namespace {

std::atomic<const char*> to_remove = nullptr;

void remove_and_end(int number) {
  if (const char* path = to_remove.load()) unlink(path);
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void catch_signals() {
  // What a user or a batch system sends. One that is ignored, as by nohup, or that a profiler handles, stays so.
  for (const int number :
       {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXCPU, SIGUSR1, SIGUSR2, SIGALRM, SIGVTALRM, SIGPROF, SIGIO}) {
    struct sigaction old{};
    sigaction(number, nullptr, &old);
    const bool is_timer = number == SIGVTALRM || number == SIGPROF;
    if (is_timer ? old.sa_handler == SIG_DFL : old.sa_handler != SIG_IGN) std::signal(number, remove_and_end);
  }
  // A damaged input can crash the library that decodes it.
  for (const int number : {SIGABRT, SIGSEGV, SIGBUS, SIGFPE}) std::signal(number, remove_and_end);
  // A write past a limit on file sizes then fails like one to a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
}

detail::ReplacingFile start_replacing(const std::string& path, const std::vector<std::string>& inputs) {
  namespace fs = std::filesystem;
  std::error_code error;
  for (const std::string& input : inputs) {
    if (fs::equivalent(path, input, error)) throw InputError(path + " is the input; write to another file");
  }
  if (!fs::is_directory(fs::weakly_canonical(fs::absolute(path, error), error).parent_path(), error))
    throw InputError(path + ": its folder does not exist");
  catch_signals();
  try {
    return detail::ReplacingFile(path);
  } catch (const Error& refusal) {
    throw InputError(refusal.what());
  }
}

}  // namespace

PendingFile::PendingFile(const std::string& path, const std::vector<std::string>& inputs)
    : path_(path), file_(start_replacing(path, inputs)), temporary_(file_.temporary()) {
  to_remove = temporary_.c_str();
}

PendingFile::~PendingFile() { to_remove = nullptr; }

void PendingFile::fail(const std::string& cause) const {
  throw std::runtime_error("cannot write " + path_ + ": " + cause);
}

}  // namespace tesseral::cli
