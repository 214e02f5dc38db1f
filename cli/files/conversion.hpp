#pragma once

#include "files/output.hpp"

namespace tesseral::cli {

/// What a command that writes makes of its input.
struct Conversion {
  Layout::Space space;
  /// For each of the input's domains.
  std::vector<Spectrum> spectra;
  std::vector<Output::Entry> entries;
  /// Further lines for the user, and keys for --json.
  std::string notes{};
  Json facts = Json::object();
};

/// For each domain, the spectrum that the options ask for on the way to the output's grid.
std::vector<Spectrum> spectra_for_grid(const Options& options, const Input& input);

/// Writes the output, and reports. Collective.
void convert(const Job& job, Input& input, Conversion conversion);

}  // namespace tesseral::cli
