#include "grib/message_keys.hpp"

#include <cmath>
#include <regex>

namespace tesseral::cli {
namespace {

/// A statistic is not the quantity that the parameter names, unless it is a mean.
void mark_statistic(const std::string& statistic, Attributes& attributes) {
  static const std::map<std::string, std::array<const char*, 2>> meanings{
      {"spread", {"ensemble spread", "standard_deviation"}}, {"statistic7", {"ensemble interquartile range", "range"}},
      {"statistic8", {"ensemble minimum", "minimum"}},       {"statistic9", {"ensemble maximum", "maximum"}},
      {"statistic10", {"ensemble variance", "variance"}},    {"error", {"standard error", nullptr}}};
  if (statistic == "member" || statistic == "mean" || statistic == "statistic1" || statistic == "statistic6") return;
  const auto known = meanings.find(statistic);
  const std::string meaning =
      known != meanings.end() ? known->second[0] : (statistic.starts_with("statistic") ? "ensemble " : "") + statistic;
  attributes.erase("standard_name");
  if (statistic == "probability") attributes.erase("units");
  attributes.set("long_name", trimmed(attributes.text("long_name") + " (" + meaning + ")"));
  if (known != meanings.end() && known->second[1] != nullptr)
    attributes.set("cell_methods", std::string("realization: ") + known->second[1]);
}

bool is_known(const std::string& text) { return !text.empty() && text != "unknown" && text != "~"; }

/// A wind's components are not smooth at the poles, so spherical harmonics hold them times cos(latitude).
bool holds_cosine_wind(const Message& message) {
  return message.text("gridType") == "sh" && (message.text("shortName") == "u" || message.text("shortName") == "v");
}

}  // namespace

GridSection grid_section_of(const Message& message) {
  const auto whole = [&](const char* key) { return message.integer(key).value_or(0); };
  const auto angle = [&](const char* key) { return message.real(key).value_or(0); };
  GridSection section{message.text("gridType"), message.count("values")};
  if (section.type == "sh") {
    section.truncations = {whole("J"), whole("K"), whole("M")};
    return section;
  }
  if (section.type == "healpix") {
    section.nside = whole("Nside");
    section.pixel_order = message.integer("ordering").value_or(-1);
  }
  section.rows = whole("Nj");
  section.columns = whole("Ni");
  section.gaussian_number = whole("N");
  for (const double length : message.reals("pl")) section.row_lengths.push_back(static_cast<Index>(length));
  section.latitudes = {angle("latitudeOfFirstGridPointInDegrees"), angle("latitudeOfLastGridPointInDegrees")};
  section.longitudes = {angle("longitudeOfFirstGridPointInDegrees"), angle("longitudeOfLastGridPointInDegrees")};
  if (section.type == "healpix") section.latitudes = {0, whole("jScansPositively") != 0 ? 1.0 : 0.0};
  section.scans_westward = whole("iScansNegatively") != 0;
  section.scans_by_column = whole("jPointsAreConsecutive") != 0;
  section.alternates = whole("alternativeRowScanning") != 0;
  // The first three of these flags of table 3.4 move points, and the last one drops some.
  section.is_offset = whole("edition") == 2 && (whole("scanningMode") & 0x0f) != 0;
  return section;
}

std::optional<Sphere> sphere_in(const Message& message) {
  const bool is_first_edition = message.integer("edition") == 1;
  if ((is_first_edition || message.text("gridType") == "sh") && message.text("centre") == "ecmf")
    return Sphere{6'371'229, "that of ECMWF's model, since such messages cannot state one"};
  if (message.integer("earthIsOblate") == 1) {
    const double major = message.real("earthMajorAxisInMetres").value_or(message.real("earthMajorAxis").value_or(0));
    const double minor = message.real("earthMinorAxisInMetres").value_or(message.real("earthMinorAxis").value_or(0));
    if (major > 0 && minor > 0) return Sphere{(2 * major + minor) / 3, "the mean of the file's ellipsoid"};
  } else if (const double radius = message.real("radius").value_or(0); radius > 0) {
    return Sphere{radius, is_first_edition ? "the nominal one of GRIB 1, which cannot state another" : "the file's"};
  }
  return std::nullopt;
}

Level level_in(const Message& message, const std::string& type) {
  if (message.integer("edition") == 1) {
    const double scale = type == "isobaricInPa" ? 100 : (type == "isobaricLayer" ? 0.1 : 1);
    const double top = message.real("topLevel").value_or(0);
    return {top / scale, message.real("bottomLevel").value_or(top) / scale};
  }
  // ecCodes's own `level` is rounded.
  const auto surface = [&](const std::string& which) {
    // ecCodes takes the sign's bit for a digit.
    const double stored = message.real(("scaledValueOf" + which + "FixedSurface").c_str()).value_or(0);
    const double scaled = stored < 0x1p31 ? stored : 0x1p31 - stored;
    const double digits = message.real(("scaleFactorOf" + which + "FixedSurface").c_str()).value_or(0);
    return scaled / std::pow(10.0, digits + (type.starts_with("isobaric") ? 2 : 0));
  };
  const bool is_layer = message.integer("typeOfFirstFixedSurface") == message.integer("typeOfSecondFixedSurface");
  return {surface("First"), surface(is_layer ? "Second" : "First")};
}

std::string level_units_in(const Message& message, const std::string& type) {
  if (type.starts_with("isobaric")) return "hPa";
  if (type == "theta") return "K";
  if (type.starts_with("depthBelowLand")) return message.integer("edition") == 1 ? "cm" : "m";
  return type == "heightAboveGround" || type == "heightAboveSea" || type == "depthBelowSea" ? "m" : "";
}

std::string statistic_in(const Message& message) {
  if (const std::optional<Index> kind = message.integer("derivedForecast"))
    return *kind == 0 ? "mean" : (*kind == 2 || *kind == 4 ? "spread" : "statistic" + std::to_string(*kind));
  // NCEP's own extension of edition 1.
  if (const Index product = message.integer("productIdentifier").value_or(0); product == 11 || product == 12)
    return "spread";
  if (message.integer("productIdentifier") && message.integer("type") == 5) return "mean";
  if (message.integer("percentileValue")) return "percentile";
  if (message.integer("probabilityType")) return "probability";
  const std::string type = message.text("marsType");
  if (type == "es" || type == "ses") return "spread";
  if (type == "ea" || type == "ef" || message.integer("productDefinitionTemplateNumber") == 7) return "error";
  return type == "em" ? "mean" : "member";
}

std::string short_name_in(const Message& message) {
  if (const std::string name = message.text("shortName"); is_known(name))
    return name + (holds_cosine_wind(message) ? "_coslat" : "");
  if (message.integer("edition") == 1) {
    // Only the tables below 128 are the same at all centres.
    const Index table = message.integer("table2Version").value_or(0);
    return "var" + message.text("indicatorOfParameter") + (table < 128 ? "" : "_table" + std::to_string(table));
  }
  const auto number = [&](const char* key) { return std::to_string(message.integer(key).value_or(255)); };
  return "param" + number("discipline") + "_" + number("parameterCategory") + "_" + number("parameterNumber");
}

Attributes attributes_in(const Message& message) {
  static const std::regex component("[0-9]*[uv]");
  const std::string short_name = message.text("shortName");
  std::string standard_name = message.text("cfName");
  if (std::regex_match(short_name, component))
    standard_name = short_name.ends_with('u') ? "eastward_wind" : "northward_wind";
  std::string long_name = message.text("name");
  if (holds_cosine_wind(message)) {
    standard_name.clear();
    long_name += " times the cosine of the latitude";
  }
  std::string units = message.text("units");
  std::erase(units, '*');
  if (units == "(0 - 1)" || units == "Numeric" || units == "Proportion" || units == "Fraction") units = "1";
  if (lower_case(units).find("code table") != std::string::npos) units.clear();
  Attributes attributes;
  for (const auto& [name, text] : {std::pair{"standard_name", standard_name},
                                   {"long_name", long_name},
                                   {"units", units},
                                   {"institution", message.text("centreDescription")},
                                   {"GRIB_stepType", message.text("stepType")}}) {
    if (is_known(text)) attributes.set(name, text);
  }
  if (const Index parameter = message.integer("paramId").value_or(0); parameter > 0)
    attributes.set("GRIB_paramId", static_cast<int>(parameter));
  mark_statistic(statistic_in(message), attributes);
  return attributes;
}

}  // namespace tesseral::cli
