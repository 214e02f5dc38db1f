#include "support/runner.hpp"

#define CATCH_CONFIG_RUNNER
#include "support/catch.hpp"

namespace test {

int run_catch(int argc, char** argv) {
  Catch::Session session;
  if (session.applyCommandLine(argc, argv) != 0) return 1;
#if CATCH_VERSION_MAJOR == 2
  // Version 3 does this by itself.
  session.configData().warnings = Catch::WarnAbout::NoTests;
#endif
  return session.run() == 0 ? 0 : 1;
}

}  // namespace test
