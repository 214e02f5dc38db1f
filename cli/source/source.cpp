#include "source/source.hpp"

namespace tesseral::cli {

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

void Companion::unpack() {
  const std::vector<double> scale = attributes.numbers("scale_factor");
  const std::vector<double> offset = attributes.numbers("add_offset");
  if (scale.empty() && offset.empty()) return;
  read = [scale, offset, read_stored = read]() -> Values {
    Values stored = read_stored();
    if (!stored.is_numeric()) return stored;
    std::vector<double> numbers = stored.numbers();
    for (double& number : numbers) number = number * (scale.empty() ? 1 : scale[0]) + (offset.empty() ? 0 : offset[0]);
    return numbers;
  };
  attributes.erase("scale_factor");
  attributes.erase("add_offset");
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
  if (present) return std::ssize(*present);
  Index count = 1;
  for (const Dimension& dimension : dimensions) count *= dimension.length;
  return count;
}

Position FieldVariable::position(Index field) const {
  Index place = present ? (*present)[field] : field;
  Position indices(dimensions.size());
  for (auto i = std::ssize(dimensions) - 1; i >= 0; --i) {
    indices[i] = place % dimensions[i].length;
    place /= dimensions[i].length;
  }
  return indices;
}

void FieldVariable::list_present() {
  present.reset();
  std::vector<Index> places;
  const Index all = fields();
  for (Index place = 0; place < all; ++place) {
    if (reader->has(position(place))) places.push_back(place);
  }
  if (std::ssize(places) < all) present = std::move(places);
}

std::string FieldVariable::describe(const Position& position) const {
  std::vector<std::string> parts;
  parts.reserve(position.size());
  for (const Index index : position) parts.push_back(dimensions[parts.size()].name + " index " + std::to_string(index));
  return joined(parts);
}

Index FieldVariable::read(Index first, const View& fields) const {
  const Index count = fields.shape()[0];
  Index missing = 0;
  for (Index done = 0; done < count;) {
    const Position start = position(first + done);
    Index run = std::min(count - done, start.empty() ? 1 : dimensions.back().length - start.back());
    while (present && (*present)[first + done + run - 1] - (*present)[first + done] >= run) --run;
    missing += reader->read(start, fields.slice(0, done, run));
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
  if (find_named(unselected, name) != nullptr) refuse(name + " has no field that the selection takes");
  if (const std::string grid = other_grid(name); !grid.empty()) refuse(name + " is on " + grid);
  refuse("it has no variable \"" + name + "\" " +
         (fields[0].space->spectrum ? "of coefficients" : "on latitudes and longitudes") + "; it has " +
         joined(names_of(fields)));
}

std::vector<std::string> Source::named_by(const Options& options) const {
  std::vector<std::string> names;
  for (const std::string& typed : options.variables) {
    std::ranges::copy(find_named(fields, typed) != nullptr ? std::vector{typed} : split(typed, ','),
                      std::back_inserter(names));
  }
  return names;
}

}  // namespace tesseral::cli
