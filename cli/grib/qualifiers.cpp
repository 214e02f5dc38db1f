#include "grib/qualifiers.hpp"

#include <cmath>
#include <regex>

#include "text.hpp"

namespace tesseral::cli {
namespace {

/// Those that only lay the message out, or spell its time. Equal times can be spelled in many ways.
bool is_of_form_or_time(const std::string& key) {
  static const std::regex keys(
      R"(section\d.*|numberOfSection|NV|pv|decimalScaleFactor|gridDefinition|P[12]|timeRangeIndicator|.*[fF]orecastTime|)"
      ".*TimeRanges?|.*OfEndOfOverallTimeInterval");
  return std::regex_match(key, keys);
}

/// Those that the index has by other names, that tell how the field was made, or that count something.
bool is_accounted_for(const std::string& key) {
  static const std::regex keys(
      "productDefinitionTemplateNumber|parameter(Category|Number)|.*FixedSurface|typeOfStatisticalProcessing|"
      "typeOfEnsembleForecast|perturbationNumber|derivedForecast|forecastProbabilityNumber|.*Process(Identifier)?|"
      ".*DataCutoff|.*[tT]imeIncrement|(total)?[nN]umberOf.*|.*Of(ModelVersion|Analysis).*|scaleFactorOf.*|"
      "nlev|uuidOfVGrid");
  return is_of_form_or_time(key) || std::regex_match(key, keys);
}

/// A real number is stored as scaledValueOfX and scaleFactorOfX.
std::optional<Qualifier> qualifier_in(const Message& message, const std::string& key) {
  const std::optional<double> value = message.real(key.c_str());
  if (!value) return std::nullopt;
  constexpr std::string_view scaled = "scaledValueOf";
  if (!key.starts_with(scaled)) return Qualifier{key, formatted("%.10g", *value)};
  std::string name = key.substr(scaled.size());
  const double digits = message.real(("scaleFactorOf" + name).c_str()).value_or(0);
  name[0] = static_cast<char>(std::tolower(name[0]));
  return Qualifier{name, formatted("%.10g", *value / std::pow(10.0, digits))};
}

}  // namespace

std::string Qualifier::label() const {
  static const std::regex ornaments("^(first|typeOf)|(Value|Type|Number|Limit)$");
  static const std::regex point(R"(\.)");
  const std::string word = lower_case(std::regex_replace(key, ornaments, ""));
  const std::string number =
      word.ends_with("wavelength") ? formatted("%.10gnm", 1e9 * real_number(value).value_or(0)) : value;
  return word + std::regex_replace(number.starts_with('-') ? "m" + number.substr(1) : number, point, "p");
}

std::vector<Qualifier> QualifierReader::read(const Message& message) {
  const bool is_first_edition = message.integer("edition") == 1;
  const Index number = is_first_edition ? -1 : message.integer("productDefinitionTemplateNumber").value_or(0);
  const auto [known, is_new] = keys_.try_emplace(number);
  if (is_new && is_first_edition) {
    known->second = {"directionNumber", "frequencyNumber", "clusterNumber",
                     "channelNumber",   "lowerThreshold",  "upperThreshold"};
  } else if (is_new) {
    known->second = message.keys_of_section(4);
    std::erase_if(known->second, is_accounted_for);
  }
  std::vector<std::string> keys = known->second;
  // ecCodes has no name for some levels, and a layer may end on another type of surface than it starts on.
  if (message.text("typeOfLevel") == "unknown")
    keys.emplace_back(is_first_edition ? "indicatorOfTypeOfLevel" : "typeOfFirstFixedSurface");
  if (const Index second = message.integer("typeOfSecondFixedSurface").value_or(255);
      second != 255 && second != message.integer("typeOfFirstFixedSurface"))
    keys.insert(keys.end(), {"typeOfSecondFixedSurface", "scaledValueOfSecondFixedSurface"});
  std::vector<Qualifier> all;
  for (const std::string& key : keys) {
    if (const std::optional<Qualifier> qualifier = qualifier_in(message, key)) all.push_back(*qualifier);
  }
  return all;
}

std::optional<std::string> telling_key(const Message& a, const Message& b) {
  if (a.integer("edition") != b.integer("edition")) return "edition";
  for (const int section : a.integer("edition") == 1 ? std::vector{1} : std::vector{4, 1, 2}) {
    for (const Message* one : {&a, &b}) {
      for (const std::string& key : one->keys_of_section(section)) {
        if (!is_of_form_or_time(key) && a.text(key.c_str()) != b.text(key.c_str())) return key;
      }
    }
  }
  return std::nullopt;
}

}  // namespace tesseral::cli
