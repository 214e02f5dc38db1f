#include "files/components.hpp"

#include <map>
#include <regex>

namespace tesseral::cli {
namespace {

/// An attribute's words in lower case, with one space between them. Empty if they say nothing.
std::string words_of(const FieldVariable& field, const char* attribute) {
  static const std::regex separators("[^a-z0-9]+");
  static const std::regex nothing("unknown|none|n a|na|missing|undefined|not (set|given|available)");
  const std::string words = trimmed(std::regex_replace(field.attributes.word(attribute), separators, " "));
  return std::regex_match(words, nothing) ? "" : words;
}

/// Such as "ms-1" for "[m s^{-1}]".
std::string compact_units(const FieldVariable& field) {
  static const std::regex ornaments(R"([\[\](){}<>^*._ ]|\xc2\xb7)");
  static const std::regex raised("\xe2\x81\xbb\xc2\xb9");
  const std::string units = std::regex_replace(field.attributes.word("units"), raised, "-1");
  const std::string words = words_of(field, "units");
  return words.empty() || words == "1" ? "" : std::regex_replace(units, ornaments, "");
}

bool is_speed(const std::string& units) {
  static const std::regex speed(
      "knots?|kts?|mph|mps|(c|k|centi|kilo)?(m|met(er|re)s?)(/|per)?(s|secs?|seconds?|h|hr|"
      "hours?|d|days?)(-1)?");
  return std::regex_match(units, speed);
}

bool is_squared_speed(const std::string& units) {
  static const std::regex squared("c?m2(/s2|s-2)|c?ms-12");
  return std::regex_match(units, squared);
}

/// Those of a speed, a flux or a stress. They tell nothing more than that a vector is possible.
bool may_be_vector_units(const std::string& units) {
  static const std::regex of_vectors("s-[12]|/s|^(pa|n|w|dyn)");
  return units.empty() || is_speed(units) || (std::regex_search(units, of_vectors) && !is_squared_speed(units));
}

bool is_statistic(const FieldVariable& field) {
  static const std::regex in_words(
      R"(\b(squared?|variance|standard (deviation|error)|std|std?dev|spread|uncertainty|probability|percentile|)"
      R"(quantile|ensemble statistic[0-9]+|rmse?|skewness|(maximum|minimum)(?! wind))\b)");
  static const std::regex in_methods("standard deviation|variance|maximum|minimum|range|square|absolute");
  static const std::regex in_name("(_|^[uv])(std|std?dev|sd|var|spread|spr|max|min|rms|err|sq)(_|$)");
  static const std::regex of_grib("max|min|sd|rms|es|ep|ea|ef");
  // These have no units. Beside a vector's units they are a remark, as in "zonal wind, land mask applied".
  static const std::regex of_pure_numbers(R"(\b(correlation|flag|mask|count|number of)\b)");
  const std::string labels = words_of(field, "standard_name") + " " + words_of(field, "long_name");
  const std::string units = compact_units(field);
  const bool has_vector_units = !units.empty() && may_be_vector_units(units);
  return std::regex_search(labels, in_words) || (!has_vector_units && std::regex_search(labels, of_pure_numbers)) ||
         std::regex_search(words_of(field, "cell_methods"), in_methods) ||
         std::regex_search(lower_case(field.name), in_name) ||
         std::regex_match(words_of(field, "GRIB_stepType"), of_grib) ||
         std::regex_match(words_of(field, "GRIB_dataType"), of_grib);
}

/// The directions that a standard name or a long name speaks of.
struct Mention {
  std::optional<Axis> axis{};
  bool is_reversed = false;
  /// Such as the northward flux of eastward momentum, which has two directions.
  bool is_tensor = false;
  std::string stem{};
};

Mention mention_in(const std::string& label) {
  static const std::regex no_direction(
      R"(\b(zonal|meridional) (mean|average|avg|anomal|wave ?number|index|a?symm|overturning|stream|integral|sum|mode\b))");
  static const std::regex of_geometry(
      R"(\b(length|width|spacing|extent|coordinate|diffusivity|viscosity|magnitude)\b)");
  static const std::string after = R"((?= ?(?:comp|wind|velocity|stress|current|momentum|dir|flux|transport)))";
  static const std::regex direction(R"(\b(?:(eastwards?\b|zonal\b|east west\b|west east\b|[ux])" + after + ")|" +
                                    R"((northwards?\b|meridional\b|north south\b|south north\b|[vy])" + after + ")|" +
                                    R"((westwards?\b)|(southwards?\b)))");
  const std::string words = std::regex_replace(label, no_direction, "");
  Mention mention;
  if (std::regex_search(words, of_geometry)) return mention;
  std::vector<std::string> said;
  for (std::sregex_iterator found(words.begin(), words.end(), direction), end; found != end; ++found) {
    const Axis axis = (*found)[1].matched || (*found)[3].matched ? Axis::east : Axis::north;
    // "U component, eastward" only says one direction twice.
    if (mention.axis.value_or(axis) != axis || std::ranges::count(said, found->str()) > 0) mention.is_tensor = true;
    said.push_back(found->str());
    mention.axis = axis;
    mention.is_reversed = mention.is_reversed || (*found)[3].matched || (*found)[4].matched;
  }
  if (mention.axis) mention.stem = std::regex_replace(words, direction, "*");
  return mention;
}

/// By the number of a GRIB parameter without a name, as this program and CDO spell it.
std::optional<Axis> axis_by_number(const FieldVariable& field) {
  static const std::regex numbered("var([0-9]{1,3})");
  const std::string name = lower_case(field.name);
  if (name == "param0_2_2" || name == "param2.2.0") return Axis::east;
  if (name == "param0_2_3" || name == "param3.2.0") return Axis::north;
  std::smatch number;
  if (!std::regex_match(name, number, numbered)) return std::nullopt;
  // Each eastward code is followed by its northward one. In ECMWF's table 128, 33 is the density of snow.
  const std::vector<double> table = field.attributes.numbers("table");
  std::vector<int> eastward{33, 131, 165};
  if (!table.empty() && table[0] < 128) eastward = {33, 45, 49, 95, 124};
  if (!table.empty() && table[0] >= 128)
    eastward = table[0] == 128 ? std::vector{131, 165, 180, 195, 229} : std::vector{131};
  if (std::ranges::count(eastward, std::stoi(number[1])) > 0) return Axis::east;
  if (std::ranges::count(eastward, std::stoi(number[1]) - 1) > 0) return Axis::north;
  return std::nullopt;
}

std::optional<Axis> axis_by_usual_name(const FieldVariable& field) {
  static const std::regex usual(
      "(?:var_)?(?:([uv])(?:a|as|g|bot|wnd|_?wind|comp)?(?:_?[0-9]+[mn]?|_pl|_ml|_z|_gds.*)?|[0-9]+(?:m_)?([uv])"
      "(?:n|_component_of_.*|_gds.*)?|([uv])(?:_?grd|[-_]component_of_wind).*|"
      "(x|y|eastward|northward|zonal|meridional)_wind(?:_?[0-9]+m?|_pl|_ml|_z)?)");
  const std::string name = lower_case(field.name.substr(0, 256));
  std::smatch parts;
  if (!std::regex_match(name, parts, usual)) return std::nullopt;
  const char mark = (parts.str(1) + parts.str(2) + parts.str(3) + parts.str(4))[0];
  return std::string_view("uxez").find(mark) != std::string::npos ? Axis::east : Axis::north;
}

/// What a name becomes if one mark of the east is replaced by that of the north.
std::vector<std::string> northward_names(const std::string& eastward) {
  static const std::array<std::array<std::string, 2>, 7> marks{{{"u", "v"},
                                                                {"x", "y"},
                                                                {"east", "north"},
                                                                {"zonal", "meridional"},
                                                                {"zon", "mer"},
                                                                {"ew", "ns"},
                                                                {"west", "south"}}};
  std::vector<std::string> names;
  for (const auto& [from, to] : marks) {
    for (std::size_t at = eastward.find(from); at != std::string::npos; at = eastward.find(from, at + 1))
      names.push_back(std::string(eastward).replace(at, from.size(), to));
  }
  return names;
}

/// The name of the parameter that follows one of axis_by_number().
std::string next_numbered_name(const std::string& eastward) {
  if (eastward == "param2.2.0") return "param3.2.0";
  const std::size_t digits = eastward.find_last_not_of("0123456789") + 1;
  return eastward.substr(0, digits) + std::to_string(std::stoi(eastward.substr(digits)) + 1);
}

bool have_same_coordinates(const FieldVariable& a, const FieldVariable& b) {
  return std::ranges::equal(a.dimensions, b.dimensions, {}, &Dimension::name, &Dimension::name) &&
         a.attributes.text("coordinates") == b.attributes.text("coordinates");
}

class PairFinder {
 public:
  explicit PairFinder(const std::vector<FieldVariable>& fields) : fields_(fields), partners_(fields.size()) {
    for (const FieldVariable& field : fields) roles_.push_back(field.space->spectrum ? Role() : role_of(field));
  }

  Vectors find() && {
    pair_by_names();
    pair_by_stems(0);
    pair_by_stems(1);
    Vectors vectors;
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      const std::optional<std::size_t> partner = partners_[i];
      if (partner && roles_[i].axis == Axis::east) vectors.pairs.push_back({fields_[i].name, fields_[*partner].name});
      if (!partner && roles_[i].axis) vectors.lone_components.push_back(fields_[i].name);
    }
    return vectors;
  }

 private:
  bool may_be(std::size_t i, Axis axis) const {
    return !partners_[i] && roles_[i].may_be_component && roles_[i].axis.value_or(axis) == axis;
  }

  void join(std::size_t u, std::size_t v) {
    partners_[u] = v;
    partners_[v] = u;
    roles_[u].axis = Axis::east;
    roles_[v].axis = Axis::north;
  }

  /// Where nothing but their names joins two variables, they must be alike.
  bool names_suffice(std::size_t u, std::size_t v) const {
    if (roles_[u].axis || roles_[v].axis) return true;
    const std::string units = spelled_units(fields_[u]);
    return units == spelled_units(fields_[v]) && (!units.empty() || have_same_coordinates(fields_[u], fields_[v]));
  }

  void pair_by_names() {
    std::multimap<std::string, std::size_t> by_name;
    for (std::size_t i = 0; i < fields_.size(); ++i) by_name.emplace(lower_case(fields_[i].name), i);
    for (const auto& [name, u] : by_name) {
      const bool is_numbered = axis_by_number(fields_[u]) == Axis::east;
      for (const std::string& northward : is_numbered ? std::vector{next_numbered_name(name)} : northward_names(name)) {
        for (auto [v, end] = by_name.equal_range(northward); v != end; ++v) {
          if (may_be(u, Axis::east) && may_be(v->second, Axis::north) && names_suffice(u, v->second))
            join(u, v->second);
        }
      }
    }
  }

  /// Two become a pair if no third has that stem and their coordinates.
  void pair_by_stems(std::size_t label) {
    std::map<std::string, std::vector<std::size_t>> by_stem;
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      if (!partners_[i] && !roles_[i].stems[label].empty()) by_stem[roles_[i].stems[label]].push_back(i);
    }
    for (const auto& [stem, all] : by_stem) {
      for (const std::size_t u : all) {
        std::vector<std::size_t> alike = all;
        std::erase_if(alike, [&](std::size_t i) { return i == u || !have_same_coordinates(fields_[u], fields_[i]); });
        if (alike.size() != 1 || !may_be(u, Axis::east) || !may_be(alike[0], Axis::north)) continue;
        // u10 and v100 have one standard name but for its direction, and are no pair.
        if (!roles_[u].has_usual_name || !roles_[alike[0]].has_usual_name) join(u, alike[0]);
      }
    }
  }

  const std::vector<FieldVariable>& fields_;
  std::vector<Role> roles_;
  std::vector<std::optional<std::size_t>> partners_;
};

}  // namespace

std::string spelled_units(const FieldVariable& field) {
  static const std::regex metres_a_second("mps|(m|met(er|re)s?)((/|per)(s|secs?|seconds?)|(s|sec|second)-1)");
  static const std::regex per_second("(1?/|per)(s|sec|second)|(s|sec|second)-1");
  const std::string units = compact_units(field);
  if (std::regex_match(units, per_second)) return "s-1";
  if (std::regex_match(units, metres_a_second)) return "m s-1";
  return units.empty() && words_of(field, "units") != "1" ? "" : trimmed(field.attributes.text("units"));
}

Role role_of(const FieldVariable& field) {
  static const std::regex of_motion("wind|veloc|current|stress|flux|transport|momentum");
  static const std::regex of_other_vectors("stress|flux|transport|tendency|shear|gradient");
  static const std::regex of_magnitudes("speed|magnitude|gust");
  static const std::regex names_of_scalars("mask|area|lat|lon|mapfac|^d?[xy]([^a-z]|$)|^e[123][uv]|^[uv][uv]");
  Role role{.is_statistic = is_statistic(field)};
  if (role.is_statistic) return role;
  const std::string units = compact_units(field);
  const std::string standard_name = words_of(field, "standard_name");
  const std::string long_name =
      field.attributes.word("long_name") == lower_case(field.name) ? "" : words_of(field, "long_name");
  const std::string labels = standard_name + " " + long_name;
  const bool is_other_vector = std::regex_search(labels, of_other_vectors);
  std::array mentions{mention_in(standard_name), mention_in(long_name)};
  // Such as a temperature that is "regressed on the zonal wind".
  if (!may_be_vector_units(units) && !is_other_vector && !mentions[1].stem.starts_with('*')) mentions[1] = {};
  const Mention& mention = mentions[mentions[0].axis ? 0 : 1];
  const bool says_nothing = standard_name.empty() || field.attributes.word("standard_name") == lower_case(field.name);
  const bool is_other_quantity = !says_nothing && !mentions[0].axis && !std::regex_search(standard_name, of_motion);
  // Times the cosine of the latitude, a component is smooth at the poles.
  static const std::regex with_cosine(R"(cos ?lat|\bcosine\b)");
  if (std::regex_search(labels + " " + lower_case(field.name), with_cosine)) return role;
  if (mention.is_tensor || is_other_quantity || (is_squared_speed(units) && !is_other_vector)) return role;

  role.may_be_velocity = (units.empty() || is_speed(units)) && !is_other_vector;
  const std::optional<Axis> numbered = axis_by_number(field);
  const std::optional<Axis> by_name = numbered ? numbered : axis_by_usual_name(field);
  role.has_usual_name = by_name.has_value();
  // In CAM's files U10 is a speed, and says so.
  const bool name_holds =
      numbered ? may_be_vector_units(units) : role.may_be_velocity && !std::regex_search(labels, of_magnitudes);
  role.axis = mention.axis || !name_holds ? mention.axis : by_name;
  role.is_reversed = mention.is_reversed;
  role.stems = {mentions[0].stem, mentions[1].axis == role.axis ? mentions[1].stem : ""};
  role.may_be_component =
      role.axis || (may_be_vector_units(units) && !std::regex_search(lower_case(field.name), names_of_scalars));
  return role;
}

Vectors find_vectors(const std::vector<FieldVariable>& fields) { return PairFinder(fields).find(); }

}  // namespace tesseral::cli
