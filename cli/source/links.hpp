#pragma once

#include "source/source.hpp"

// Some attributes name other variables. Here they are called links.

namespace tesseral::cli {

/// The variables that one attribute names.
std::vector<std::string> linked_names(const Attributes& attributes, const std::string& link);
/// Those that any of the attributes names.
std::vector<std::string> linked_names(const Attributes& attributes);

/// Takes the names that do not pass out of the lists of names, and erases the other links that have one.
void prune_links(Attributes& attributes, const std::function<bool(const std::string& name)>& passes);

/// Whether CDO and others take a variable for the coefficients of hybrid levels, by its name alone.
bool is_hybrid_coefficient(const std::string& name);

}  // namespace tesseral::cli
