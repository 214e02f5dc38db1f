#include <cstdlib>

#include "commands.hpp"

int main(int argc, char** argv) {
  tesseral::cli::ranks::start(argc, argv);
  const int status = tesseral::cli::run_program(argc, argv);
  tesseral::cli::ranks::finish();
  // On the way out, HDF5 would close a file that it has failed to write, and can crash there.
  if (status != 0) std::_Exit(status);
}
