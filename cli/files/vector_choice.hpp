#pragma once

#include "files/output.hpp"
#include "files/wind_pair.hpp"

// How analyze, synthesize and regrid keep a vector's two components together. A coefficient file holds them as a
// vorticity and a divergence, whose attributes say which components they stand for.

namespace tesseral::cli {

/// The pairs of vorticity and divergence that `analyze` made of components.
std::vector<WindNames> find_analyzed_vectors(const std::vector<FieldVariable>& fields);
/// Gives each of those variables a twin with the name and the attributes of its component, and returns the twins. By
/// default the twins are taken in place of the variables.
VariableChoice restore_components(Source& source, const Options& options);
/// Gives each of a model's spectral vorticities and divergences a twin that stands for u or v, and returns each twin's
/// original by its name. The twins are taken by default too.
std::map<std::string, std::string> offer_winds(Source& source, const Options& options, VariableChoice& choice);
/// Adds the vectors on a grid to the choice. It refuses a component that has no matching partner.
VariableChoice choose_vectors(const Source& source, const Options& options, VariableChoice choice);

/// What `analyze` writes for a pair, under names that are not `taken`.
std::array<Output::Entry, 2> analyzed_entries(const Input& input, const Batch& pair,
                                              const std::set<std::string>& taken);

}  // namespace tesseral::cli
