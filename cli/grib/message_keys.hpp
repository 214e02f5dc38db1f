#pragma once

#include "grib/geometry.hpp"
#include "grib/message.hpp"

// What a message's keys say of its field.

namespace tesseral::cli {

/// The two ends of a layer. A level has the same value twice.
using Level = std::array<double, 2>;

GridSection grid_section_of(const Message& message);
std::optional<Sphere> sphere_in(const Message& message);
/// Pressures are in hPa, whichever unit ecCodes chose for one message. `type` is its typeOfLevel.
Level level_in(const Message& message, const std::string& type);
std::string level_units_in(const Message& message, const std::string& type);
/// What a field is of an ensemble, by code table 4.7, its template or its centre's own keys.
std::string statistic_in(const Message& message);
/// ecCodes's shortName, or a name from the parameter's numbers.
std::string short_name_in(const Message& message);
Attributes attributes_in(const Message& message);

}  // namespace tesseral::cli
