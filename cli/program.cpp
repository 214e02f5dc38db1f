#include <cstdlib>
#include <iostream>

#include "commands.hpp"
#include "files/open_source.hpp"

namespace tesseral::cli {
namespace {

bool run(Job job) {
  if (!job.options().grid_name.empty()) look_up_grid(job);
  const std::string& command = job.options().command;
  if (command == "validate") return validate(job);
  if (command == "bench") return bench(job);
  if (command == "analyze") analyze(job);
  if (command == "synthesize") synthesize(job);
  if (command == "regrid") regrid(job);
  if (command == "wind") wind(job);
  if (command == "spectrum") spectrum(job);
  if (command == "info") info(job);
  return true;
}

/// Whether the other ranks have met the same exception. If not, they would wait for this one for ever.
bool is_shared(const std::exception& error) {
  if (const auto* library = dynamic_cast<const Error*>(&error)) {
    return library->status() != Status::timeout && library->status() != Status::communication &&
           library->status() != Status::device_failure && library->status() != Status::out_of_memory;
  }
  return dynamic_cast<const SharedFailure*>(&error) != nullptr || dynamic_cast<const InputError*>(&error) != nullptr;
}

}  // namespace

int run_program(int argc, char** argv) {
  const int rank = ranks::own();
  try {
    ranks::check_launcher();
    const std::optional<Options> options = parse_command_line(argc, argv, rank == 0);
    return !options || run(Job(*options)) ? EXIT_SUCCESS : exit_failed;
  } catch (const std::exception& error) {
    const bool alone = ranks::count() > 1 && !is_shared(error);
    if (rank == 0 || alone) std::cerr << "tesseral: " + printable(error.what()) + '\n';
    if (alone) ranks::abort(exit_status_of(error));
    return exit_status_of(error);
  }
}

}  // namespace tesseral::cli
