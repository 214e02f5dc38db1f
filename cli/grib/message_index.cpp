#include "grib/message_index.hpp"

#include <cmath>
#include <ctime>

#include "source/json_forms.hpp"

namespace tesseral::cli {
namespace {

/// "T63" or "64x128".
std::string short_label(const Space& space) {
  if (space.spectrum) return "T" + std::to_string(space.spectrum->truncation());
  if (!space.stored) return "other_grid";
  const Grid& grid = space.stored->grid;
  if (grid.kind() == GridKind::healpix)
    return "H" + std::to_string(grid.longest_ring() / 4) + (grid.is_nested() ? "_nested" : "");
  if (grid.kind() == GridKind::octahedral) return "O" + std::to_string(grid.rings() / 2);
  if (grid.kind() == GridKind::reduced_gauss) return "N" + std::to_string(grid.rings() / 2);
  return std::to_string(grid.rings()) + "x" + std::to_string(grid.longest_ring());
}

/// Of a variable's forms, the least gives it its space.
auto rank_of(const GridForm& form) {
  const double first = form.space->stored ? form.space->stored->grid.options().first_longitude : 0;
  return std::tuple(std::abs(first), first, form.geometry.size());
}

class Indexer {
 public:
  void add(const Message& message, const Location& location) {
    const std::string type = message.text("typeOfLevel");
    const auto& [form, points] = form_of(message);
    const auto [short_name, parameter] = parameter_of(message);
    const std::array<std::string, 5> traits{type == "isobaricInPa" ? "isobaricInhPa" : type, message.text("stepType"),
                                            parameter, statistic_in(message), short_label(*form->space)};
    const std::vector<Qualifier> qualifiers = qualifiers_.read(message);
    const std::vector<double> coefficients = type.starts_with("hybrid") ? message.reals("pv") : std::vector<double>();
    IndexedVariable& variable = variables_[{short_name, traits, qualifiers, points}];
    if (variable.entries.empty())
      variable = {short_name,   traits, qualifiers, attributes_in(message), level_units_in(message, type),
                  coefficients, form};
    variable.has_members = variable.has_members || message.integer("number");
    if (rank_of(*form) < rank_of(*variable.form)) variable.form = form;
    if (coefficients != variable.hybrid_coefficients) variable.defect = "has hybrid levels with different coefficients";
    if (level_units_in(message, type) != variable.level_units) variable.defect = "has levels in different units";

    const std::optional<MessageTimes> times = times_in(message);
    if (!times) variable.defect = "has the date " + message.text("dataDate") + ", which the calendar does not have";
    variable.entries.push_back({location, times.value_or(MessageTimes()), message.integer("number").value_or(0),
                                level_in(message, type), form});
  }

  std::vector<IndexedVariable> finish() && {
    std::vector<IndexedVariable> all;
    all.reserve(variables_.size());
    for (auto& [key, variable] : variables_) all.push_back(std::move(variable));
    return all;
  }

 private:
  /// With a text that says which points it has, from whichever longitude.
  using KnownForm = std::pair<std::shared_ptr<const GridForm>, std::string_view>;

  /// Its short name and its number. ecCodes searches long tables for them, which takes longer than all else here.
  std::array<std::string, 2> parameter_of(const Message& message) {
    const auto look_up = [&] { return std::array{short_name_in(message), message.text("paramId")}; };
    if (message.integer("edition") != 2) return look_up();
    constexpr std::size_t most_bytes = 1 << 24;
    if (parameter_bytes_ > most_bytes) {
      parameters_.clear();
      parameter_bytes_ = 0;
    }
    const auto [known, is_new] = parameters_.try_emplace(message.timeless_product());
    if (is_new) {
      known->second = look_up();
      parameter_bytes_ += known->first.size();
    }
    return known->second;
  }

  const KnownForm& form_of(const Message& message) {
    KnownForm& known = forms_[message.text("md5GridSection") + message.text("gridType") + message.text("centre") +
                              std::to_string(message.count("values"))];
    if (known.first) return known;
    const GridSection section = grid_section_of(message);
    const Geometry geometry(section);
    Space own = geometry.space();
    if (section.type.empty() || section.type == "unknown") {
      own.obstacle = eccodes_name() + " does not know its grid's template " +
                     (message.integer("edition") == 1 ? message.text("dataRepresentationType")
                                                      : "3." + message.text("gridDefinitionTemplateNumber")) +
                     newer_eccodes_advice;
    }
    std::string points = own.obstacle + short_label(own);
    if (own.stored && !own.spectrum) {
      Json grid = to_json(own.stored->grid);
      const double in_steps =
          own.stored->grid.options().first_longitude / 360 * static_cast<double>(own.stored->grid.longest_ring());
      grid["first_longitude"] = in_steps - std::floor(in_steps + 1e-11) < 1e-11 ? 0 : in_steps - std::floor(in_steps);
      points += grid.dump();
    }
    const auto space =
        spaces_.try_emplace(points + own.description() + std::to_string(geometry.size()), std::make_shared<Space>(own));
    known = {std::make_shared<GridForm>(GridForm{geometry, space.first->second, sphere_in(message)}),
             *points_.insert(points).first};
    return known;
  }

  QualifierReader qualifiers_;
  std::map<std::string, std::array<std::string, 2>> parameters_;
  std::size_t parameter_bytes_ = 0;
  std::map<std::string, KnownForm> forms_;
  /// By a text that says all about them.
  std::map<std::string, std::shared_ptr<const Space>> spaces_;
  std::set<std::string> points_;
  std::map<std::tuple<std::string, std::array<std::string, 5>, std::vector<Qualifier>, std::string_view>,
           IndexedVariable>
      variables_;
};

}  // namespace

std::vector<IndexedVariable> index_messages(GribFiles& files) {
  Indexer indexer;
  files.scan([&](const Message& message, const Location& location) { indexer.add(message, location); });
  return std::move(indexer).finish();
}

std::string describe(const IndexEntry& entry) {
  const std::time_t time = entry.times.start;
  std::tm parts{};
  std::array<char, 32> date{};
  std::strftime(date.data(), date.size(), "%F %R", gmtime_r(&time, &parts));
  return date.data() +
         (entry.times.step != 0 ? formatted(", step %g h", static_cast<double>(entry.times.step) / 3600) : "") +
         (entry.member != 0 ? ", member " + std::to_string(entry.member) : "") +
         (entry.level != Level{} ? formatted(", level %g", entry.level[0]) : "");
}

}  // namespace tesseral::cli
