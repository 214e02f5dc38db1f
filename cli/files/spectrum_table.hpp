#pragma once

#include "files/spectrum_plot.hpp"

namespace tesseral::cli {

/// A row for each degree, with their sums and units below. Each column has a name of its own.
std::string spectrum_table(const std::vector<Series>& columns);
/// The rows alone, with every digit. A spreadsheet takes no name for a formula.
std::string spectrum_csv(const std::vector<Series>& columns);

}  // namespace tesseral::cli
