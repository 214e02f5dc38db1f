#pragma once

#include <string>
#include <vector>

namespace tesseral::cli {

/// A value for each degree, from 0.
struct Series {
  std::string name;
  std::string units;
  std::vector<double> values;
};

/// An SVG with a log-log panel for the kinetic energies, which has guides of slope -3 and -5/3, and one for the powers
/// of each unit. Either list may be empty. The title has several lines.
std::string plot_spectra(const std::vector<std::string>& title, const std::vector<Series>& energies,
                         const std::vector<Series>& powers);

}  // namespace tesseral::cli
