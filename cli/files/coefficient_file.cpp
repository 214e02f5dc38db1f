#include "files/coefficient_file.hpp"

#include <cmath>
#include <numeric>

#include "files/json_forms.hpp"

namespace tesseral::cli {
namespace {

constexpr int format_version = 1;
constexpr const char* version_attribute = "tesseral_format_version";
constexpr const char* grid_prefix = "source_grid_";

constexpr const char* order_attribute = "source_grid_longitude_order";

Json attributes_for(const Spectrum& spectrum, const StoredGrid& source_grid) {
  Json attributes{{version_attribute, format_version}};
  attributes.update(to_json(spectrum));
  const Json grid = to_json(source_grid.grid);
  for (const auto& item : grid.items()) attributes[grid_prefix + item.key()] = item.value();
  attributes[order_attribute] = source_grid.longitude_order();
  return attributes;
}

/// Reads the global attributes that have the keys and the types of `example`.
Json read_like(const NetcdfFile& file, const std::string& prefix, Json example) {
  for (const auto& item : example.items()) {
    const std::string name = prefix + item.key();
    const std::string text = file.text_attribute(NC_GLOBAL, name.c_str());
    const std::vector<double> numbers = file.number_attribute(NC_GLOBAL, name.c_str());
    const bool is_whole = numbers.size() == 1 && std::abs(numbers[0]) < 0x1p53 && numbers[0] == std::round(numbers[0]);
    if (item.value().is_string() && !text.empty()) {
      item.value() = text;
    } else if (item.value().is_number_integer() && is_whole) {
      item.value() = static_cast<Index>(numbers[0]);
    } else if (item.value().is_number_float() && numbers.size() == 1) {
      item.value() = numbers[0];
    } else {
      file.refuse("its attribute " + name + " is missing or malformed");
    }
  }
  return example;
}

template <class Parse>
auto parse_attributes(const NetcdfFile& file, const Json& attributes, const Parse& parse) {
  try {
    return parse(attributes);
  } catch (const std::runtime_error& error) {
    file.refuse(error.what());
  }
}

Spectrum read_spectrum(const NetcdfFile& file) {
  if (!is_coefficient_file(file)) file.refuse("it is not a coefficient file; `tesseral analyze` writes those");
  const Index version = read_like(file, "", {{version_attribute, 0}})[version_attribute];
  if (version != format_version)
    file.refuse("it has format version " + std::to_string(version) + ", and this program reads version " +
                std::to_string(format_version));
  return parse_attributes(file, read_like(file, "", to_json(Spectrum::triangular(0))), spectrum_from_json);
}

std::vector<FieldVariable> find_coefficients(const NetcdfFile& file, const Spectrum& spectrum) {
  const std::array<std::pair<const char*, Index>, 3> expected{
      {{"degree", spectrum.truncation() + 1}, {"order", spectrum.max_order() + 1}, {"complex", 2}}};
  std::vector<FieldVariable> found;
  for (const Variable& variable : file.variables()) {
    std::vector<int> axes;
    for (const auto& [name, length] : expected) {
      const auto dimension = std::ranges::find(variable.dimensions, name, &Dimension::name);
      if (dimension == variable.dimensions.end()) continue;
      if (dimension->length != length) {
        file.refuse(dimension->name + " has " + std::to_string(dimension->length) +
                    " entries, and the attributes call for " + std::to_string(length));
      }
      axes.push_back(static_cast<int>(dimension - variable.dimensions.begin()));
    }
    if (variable.is_numeric() && axes.size() == expected.size()) found.emplace_back(file, variable, axes);
  }
  return found;
}

}  // namespace

bool is_coefficient_file(const NetcdfFile& file) {
  return std::ranges::count(file.attribute_names(NC_GLOBAL), version_attribute) > 0;
}

CoefficientFile::CoefficientFile(const NetcdfFile& file, const std::vector<std::string>& names)
    : spectrum_(read_spectrum(file)),
      source_grid_(parse_attributes(file, read_like(file, grid_prefix, to_json(Grid::gauss(1, 1))), grid_from_json),
                   file.text_attribute(NC_GLOBAL, order_attribute) == "east_to_west"),
      variables_(select_variables(file, find_coefficients(file, spectrum_), names, "of coefficients")) {}

std::vector<int> define_coefficients(OutputFile& output, const Spectrum& spectrum, const StoredGrid& source_grid) {
  output.set_attributes(NC_GLOBAL, attributes_for(spectrum, source_grid));
  const auto define = [&](const char* name, Index last, const char* meaning) {
    std::vector<double> values(last + 1);
    std::iota(values.begin(), values.end(), 0);
    return output.add_coordinate(name, NC_INT, values, {{"long_name", meaning}});
  };
  return {define("degree", spectrum.truncation(), "spherical harmonic degree"),
          define("order", spectrum.max_order(), "spherical harmonic order"),
          define("complex", 1, "real (0) or imaginary (1) part")};
}

std::vector<std::string> coefficient_attribute_names() {
  const Json attributes = attributes_for(Spectrum::triangular(0), StoredGrid(Grid::gauss(1, 1)));
  std::vector<std::string> names;
  for (const auto& item : attributes.items()) names.push_back(item.key());
  return names;
}

}  // namespace tesseral::cli
