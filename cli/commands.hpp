#pragma once

#include <optional>

#include "job.hpp"

namespace tesseral::cli {

inline constexpr int exit_failed = 1;
inline constexpr int exit_bad_input = 2;

/// Empty when the command line only asked for help or the version, which is then printed if `prints`.
std::optional<Options> parse_command_line(int argc, char** argv, bool prints);

// Each returns whether its checks passed.
bool validate(const Job& job);
bool bench(const Job& job);

void analyze(const Job& job);
void synthesize(const Job& job);
void regrid(const Job& job);
void wind(const Job& job);
void spectrum(const Job& job);
void info(const Job& job);

/// One rank's whole run, between ranks::start() and ranks::finish(). Returns its exit status.
int run_program(int argc, char** argv);

}  // namespace tesseral::cli
