#include "source/coefficient_format.hpp"

#include <cmath>
#include <numeric>

#include "source/json_forms.hpp"

namespace tesseral::cli {
namespace {

constexpr int format_version = 1;
constexpr const char* version_attribute = "tesseral_format_version";
constexpr const char* grid_prefix = "source_grid_";
constexpr const char* order_attribute = "source_grid_longitude_order";

/// Reads the attributes that have the keys and the types of `example`.
Json read_like(const Attributes& attributes, const std::string& prefix, Json example) {
  for (const auto& item : example.items()) {
    const std::string name = prefix + item.key();
    const std::string text = attributes.text(name);
    const std::vector<double> numbers = attributes.numbers(name);
    const bool is_whole = numbers.size() == 1 && std::abs(numbers[0]) < 0x1p53 && numbers[0] == std::round(numbers[0]);
    if (item.value().is_string() && !text.empty()) {
      item.value() = text;
    } else if (item.value().is_number_integer() && is_whole) {
      item.value() = static_cast<Index>(numbers[0]);
    } else if (item.value().is_number_float() && numbers.size() == 1) {
      item.value() = numbers[0];
    } else {
      throw InputError("its attribute " + name + " is missing or malformed");
    }
  }
  return example;
}

void write_all(Attributes& attributes, const std::string& prefix, const Json& object) {
  for (const auto& item : object.items()) {
    if (item.value().is_string()) {
      attributes.set(prefix + item.key(), item.value().get<std::string>());
    } else if (item.value().is_number_integer()) {
      attributes.set(prefix + item.key(), item.value().get<int>());
    } else {
      attributes.set(prefix + item.key(), item.value().get<double>());
    }
  }
}

}  // namespace

bool is_coefficient_file(const Attributes& attributes) { return attributes.find(version_attribute) != nullptr; }

Space coefficient_space(const Attributes& attributes) {
  const Index version = read_like(attributes, "", {{version_attribute, 0}})[version_attribute];
  if (version != format_version) {
    throw InputError("it has format version " + std::to_string(version) + ", and this program reads version " +
                     std::to_string(format_version));
  }
  const Spectrum spectrum = spectrum_from_json(read_like(attributes, "", to_json(Spectrum::triangular(0))));
  const Grid grid = grid_from_json(read_like(attributes, grid_prefix, to_json(Grid::gauss(1, 1))));
  return {.stored = StoredGrid(grid, attributes.text(order_attribute) == "east_to_west"),
          .spectrum = spectrum,
          .is_from_analysis = true};
}

Attributes coefficient_attributes(const Spectrum& spectrum, const StoredGrid& source_grid) {
  Attributes attributes{{version_attribute, format_version}};
  write_all(attributes, "", to_json(spectrum));
  write_all(attributes, grid_prefix, to_json(source_grid.grid));
  attributes.set(order_attribute, source_grid.longitude_order());
  return attributes;
}

std::vector<Companion> coefficient_coordinates(const Spectrum& spectrum) {
  const auto counting = [](const char* name, Index last, const char* meaning) {
    std::vector<int> values(last + 1);
    std::iota(values.begin(), values.end(), 0);
    return Companion::coordinate(name, values, {{"long_name", meaning}});
  };
  return {counting("degree", spectrum.truncation(), "spherical harmonic degree"),
          counting("order", spectrum.max_order(), "spherical harmonic order"),
          counting("complex", 1, "real (0) or imaginary (1) part")};
}

}  // namespace tesseral::cli
