#pragma once

namespace test {

/// Runs the test cases that the command line selects, and returns 0 if there are some and all pass.
int run_catch(int argc, char** argv);

}  // namespace test
