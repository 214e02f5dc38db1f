#include "pending_file.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <filesystem>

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

detail::ReplacingFile start_replacing(const std::string& path, const Options& options) {
  check_output_path(path, options);
  catch_signals();
  try {
    return detail::ReplacingFile(path);
  } catch (const Error& refusal) {
    throw InputError(refusal.what());
  }
}

}  // namespace

void check_output_path(const std::string& path, const Options& options) {
  namespace fs = std::filesystem;
  std::error_code error;
  for (const std::string& input : options.inputs) {
    if (fs::equivalent(path, input, error)) throw InputError(path + " is the input; write to another file");
  }
  if (fs::equivalent(path, options.grid_name, error))
    throw InputError(path + " is the template of --grid; write to another file");
  if (!options.overwrite && fs::is_regular_file(path, error))
    throw InputError(path + " exists; name a new output, or replace this one with --overwrite");
  if (!fs::is_directory(fs::weakly_canonical(fs::absolute(path, error), error).parent_path(), error))
    throw InputError(path + ": its folder does not exist");
}

PendingFile::PendingFile(const std::string& path, const Options& options)
    : path_(path),
      may_replace_(options.overwrite),
      file_(start_replacing(path, options)),
      temporary_(file_.temporary()) {
  to_remove = temporary_.c_str();
  start_janitor();
}

// On Ctrl-C, mpirun sends SIGKILL as soon as any rank has ended, which can be before this one has handled its SIGTERM.
// So a shell in a session of its own waits for the end of a pipe, and then removes the file.
void PendingFile::start_janitor() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  std::array<std::string, 4> words{"sh", "-c", R"(read -r line; command -p rm -f -- "$0")", temporary_};
  const std::array<char*, 5> arguments{words[0].data(), words[1].data(), words[2].data(), words[3].data(), nullptr};
  const std::array<char*, 1> no_environment{};
  if (posix_spawn(&janitor_, "/bin/sh", &actions, &attributes, arguments.data(), no_environment.data()) != 0)
    janitor_ = -1;
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[0]);
  to_janitor_ = ends[1];
}

PendingFile::~PendingFile() {
  to_remove = nullptr;
  if (janitor_ > 0 && kill(janitor_, SIGKILL) == 0) waitpid(janitor_, nullptr, 0);
  if (to_janitor_ >= 0) close(to_janitor_);
}

void PendingFile::start_saving(Index bytes) {
  unsaved_ += bytes;
  if (unsaved_ < Index{32} << 20) return;
  unsaved_ = 0;
  const int descriptor = open(temporary_.c_str(), O_WRONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
  close(descriptor);
}

void PendingFile::fail(const std::string& cause) const {
  throw std::runtime_error("cannot write " + path_ + ": " + cause);
}

}  // namespace tesseral::cli
