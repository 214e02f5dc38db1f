#include "source/source.hpp"

namespace tesseral::cli {
namespace {

std::optional<Index> selected_entry(const FieldVariable& variable, const Dimension& dimension) {
  std::optional<Index> entry;
  for (const auto& [name, index] : variable.selection) {
    if (name == dimension.name) entry = index;
  }
  return entry;
}

}  // namespace

double Variable::elements() const {
  double count = 1;
  for (const Dimension& dimension : dimensions) count *= static_cast<double>(dimension.length);
  return count;
}

Companion Companion::holding(Variable variable, Values values) {
  return {std::move(variable), [kept = std::move(values)] { return kept; }};
}

Companion Companion::coordinate(const std::string& name, Values values, Attributes attributes) {
  const auto length = static_cast<Index>(values.size());
  return holding({name, {{name, length}}, std::move(attributes)}, std::move(values));
}

Space Space::of_model_spectra(Index truncation) {
  const Spectrum spectrum = Spectrum::triangular(truncation, SpectrumOptions::ecmwf());
  const Index rings = (truncation + 2) / 2 * 2;
  return {.stored = StoredGrid(Grid::gauss(rings, 2 * rings)), .spectrum = spectrum, .layout = SpectralLayout::packed};
}

bool Space::matches(const Space& other) const {
  if (!stored || !other.stored) return this == &other;
  return spectrum == other.spectrum && layout == other.layout && stored->grid == other.stored->grid &&
         stored->columns == other.stored->columns;
}

std::string Space::description() const {
  if (spectrum) return "spherical harmonics to T" + std::to_string(spectrum->truncation());
  if (!stored) return "a grid that no transform takes";
  const GridOptions& options = stored->grid.options();
  return to_string(stored->grid) + (options.south_first ? " from the south" : "") +
         (options.first_longitude != 0 ? formatted(" from longitude %g", options.first_longitude) : "");
}

std::string Sphere::note() const {
  return origin.empty() ? "" : formatted("The radius is %.10g m: %s.\n", radius, origin.c_str());
}

Index FieldVariable::fields() const {
  Index count = 1;
  for (const Dimension& dimension : dimensions) count *= selected_entry(*this, dimension) ? 1 : dimension.length;
  return count;
}

std::vector<Index> FieldVariable::position(Index field) const {
  std::vector<Index> indices(dimensions.size());
  for (auto i = std::ssize(dimensions) - 1; i >= 0; --i) {
    const std::optional<Index> selected = selected_entry(*this, dimensions[i]);
    indices[i] = selected.value_or(field % dimensions[i].length);
    if (!selected) field /= dimensions[i].length;
  }
  return indices;
}

Index FieldVariable::read(Index first, const View& fields) const {
  const Index count = fields.shape()[0];
  const Index row = dimensions.empty() || selected_entry(*this, dimensions.back()) ? 1 : dimensions.back().length;
  Index missing = 0;
  for (Index done = 0; done < count;) {
    const Index run = std::min(count - done, row - (first + done) % row);
    missing += reader->read(position(first + done), fields.slice(0, done, run));
    done += run;
  }
  return missing;
}

std::vector<std::string> names_of(const std::vector<FieldVariable>& variables) {
  std::vector<std::string> names;
  names.reserve(variables.size());
  for (const FieldVariable& variable : variables) names.push_back(variable.name);
  return names;
}

std::string Source::name() const {
  if (paths.size() <= 2) return joined(paths, " and ");
  return paths[0] + " and " + std::to_string(paths.size() - 1) + " other files";
}

const FieldVariable& Source::field(const std::string& name) const {
  if (const FieldVariable* found = find_named(fields, name)) return *found;
  if (const std::string grid = other_grid(name); !grid.empty()) refuse(name + " is on " + grid);
  refuse("it has no variable \"" + name + "\" " +
         (fields[0].space->spectrum ? "of coefficients" : "on latitudes and longitudes") + "; it has " +
         joined(names_of(fields)));
}

}  // namespace tesseral::cli
