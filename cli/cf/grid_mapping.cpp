#include "cf/grid_mapping.hpp"

#include <cmath>

namespace tesseral::cli {

std::optional<Sphere> sphere_of(const Variable& mapping, std::vector<std::string>& warnings) {
  const auto length = [&](const char* name) {
    const std::vector<double> given = mapping.attributes.numbers(name);
    return given.size() == 1 && given[0] > 0 && std::isfinite(given[0]) ? given[0] : 0;
  };
  const bool is_sphere = mapping.attributes.find("earth_radius") != nullptr;
  const char* size = is_sphere ? "earth_radius" : "semi_major_axis";
  if (mapping.attributes.find(size) == nullptr) return std::nullopt;
  const double major = length(size);
  if (major == 0) {
    warnings.push_back(mapping.name + "'s " + size + " is not one positive number, and was ignored");
    return std::nullopt;
  }
  double minor = is_sphere ? 0 : length("semi_minor_axis");
  if (!is_sphere && minor == 0 && length("inverse_flattening") > 1)
    minor = major - major / length("inverse_flattening");
  const bool is_flattened = minor > 0 && minor != major;
  Sphere sphere =
      is_flattened ? Sphere{(2 * major + minor) / 3, "the mean of the file's ellipsoid"} : Sphere{major, "the file's"};
  // CF asks for metres, and some converters give the Earth's radius in kilometres.
  if (sphere.radius < 6300 || sphere.radius > 6400) return sphere;
  warnings.push_back(mapping.name + "'s " + size + formatted(" of %g was taken to be in kilometres", major));
  return Sphere{1000 * sphere.radius, sphere.origin};
}

}  // namespace tesseral::cli
