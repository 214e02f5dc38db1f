#include "support/runner.hpp"

// There is no MPI_Init here: serial use must not need it.
int main(int argc, char** argv) { return test::run_catch(argc, argv); }
