#include "source/links.hpp"

#include <sstream>

namespace tesseral::cli {
namespace {

/// The last four are how NCAR's older models describe hybrid levels.
constexpr std::array link_attributes{
    "coordinates",   "ancillary_variables", "bounds", "climatology", "edges",  "formula_terms",
    "cell_measures", "grid_mapping",        "A_var",  "B_var",       "P0_var", "PS_var"};

}  // namespace

std::vector<std::string> linked_names(const Attributes& attributes, const std::string& link) {
  const bool has_roles = link == "formula_terms" || link == "cell_measures";
  std::vector<std::string> names;
  std::istringstream words(attributes.text(link));
  for (std::string word; words >> word;) {
    // Those read "role: name role: name". A grid mapping may read "name: coordinate coordinate".
    if (has_roles) word.erase(0, word.find(':') + 1);
    while (word.ends_with(':')) word.pop_back();
    if (!word.empty()) names.push_back(composed(word));
  }
  return names;
}

std::vector<std::string> linked_names(const Attributes& attributes) {
  std::vector<std::string> names;
  for (const char* link : link_attributes) std::ranges::copy(linked_names(attributes, link), std::back_inserter(names));
  return names;
}

void prune_links(Attributes& attributes, const std::function<bool(const std::string&)>& passes) {
  for (const std::string link : link_attributes) {
    std::vector<std::string> names = linked_names(attributes, link);
    if (std::erase_if(names, std::not_fn(passes)) == 0) continue;
    if (!names.empty() && (link == "coordinates" || link == "ancillary_variables")) {
      attributes.set(link, joined(names, " "));
    } else {
      attributes.erase(link);
    }
  }
}

bool is_hybrid_coefficient(const std::string& name) {
  return name == "hyai" || name == "hybi" || name == "hyam" || name == "hybm";
}

}  // namespace tesseral::cli
