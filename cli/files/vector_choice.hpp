#pragma once

#include "files/output.hpp"
#include "files/wind_pair.hpp"

// How analyze, synthesize and regrid keep a vector's two components together. A coefficient file holds them as a
// vorticity and a divergence, whose attributes say which components they stand for.

namespace tesseral::cli {

struct VectorChoice {
  /// The variables to read: those that were asked for, and then their partners.
  std::vector<std::string> names;
  std::size_t asked = 0;
  std::vector<WindNames> pairs;
};

/// The pairs of vorticity and divergence that `analyze` made of components.
std::vector<WindNames> find_analyzed_vectors(const std::vector<FieldVariable>& fields);
/// Gives each of those variables a twin with the name and the attributes of its component, and returns the twins. By
/// default the twins are taken in place of the variables.
VectorChoice restore_components(Source& source, const Options& options);
/// Adds the vectors on a grid to the choice, or makes it. It refuses a component that has no matching partner.
VectorChoice choose_vectors(const Source& source, const Options& options, VectorChoice choice = {});

/// What `analyze` writes for a pair, under names that are not `taken`.
std::array<Output::Entry, 2> analyzed_entries(const Input& input, const Batch& pair,
                                              const std::vector<std::string>& taken);

}  // namespace tesseral::cli
