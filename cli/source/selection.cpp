#include "source/selection.hpp"

#include <numeric>
#include <regex>
#include <utility>

#include "source/coordinate_values.hpp"
#include "source/links.hpp"
#include "source/time_units.hpp"

namespace tesseral::cli {
namespace {

/// For each entry of a dimension, whether it is taken.
using Marks = std::vector<bool>;

/// For each entry that is left of a dimension, the one that it was.
using Picks = std::vector<Index>;

class PickingReader : public ReaderOver {
 public:
  PickingReader(std::shared_ptr<FieldReader> inner, std::size_t axis, std::shared_ptr<const Picks> picks)
      : ReaderOver(std::move(inner)), axis_(axis), picks_(std::move(picks)) {}

  Index read(const Position& position, const View& fields) override {
    if (axis_ + 1 < position.size()) return inner().read(inner_position(position), fields);
    Index missing = 0;
    for (Position start = position; start.back() < position.back() + fields.shape()[0];) {
      const Index done = start.back() - position.back();
      Index run = 1;
      while (done + run < fields.shape()[0] && (*picks_)[start.back() + run] == (*picks_)[start.back()] + run) ++run;
      missing += inner().read(inner_position(start), fields.slice(0, done, run));
      start.back() += run;
    }
    return missing;
  }

 private:
  Position inner_position(const Position& position) const override {
    Position stored = position;
    stored[axis_] = (*picks_)[position[axis_]];
    return stored;
  }

  std::size_t axis_;
  std::shared_ptr<const Picks> picks_;
};

/// What one coordinate's values decide.
struct Test {
  std::vector<Dimension> dimensions;
  /// Row-major over those.
  Marks taken;
};

/// Lacks the fields that a test does not take.
class TestingReader : public ReaderOver {
 public:
  TestingReader(const FieldVariable& variable, std::shared_ptr<const Test> test)
      : ReaderOver(variable.reader), test_(std::move(test)) {
    for (const Dimension& dimension : test_->dimensions)
      axes_.push_back(find_named(variable.dimensions, dimension.name) - variable.dimensions.data());
  }

  Index read(const Position& position, const View& fields) override { return inner().read(position, fields); }

  bool has(const Position& position) const override {
    Index place = 0;
    for (std::size_t i = 0; i < axes_.size(); ++i) place = place * test_->dimensions[i].length + position[axes_[i]];
    return test_->taken[place] && ReaderOver::has(position);
  }

 private:
  std::shared_ptr<const Test> test_;
  std::vector<Index> axes_;
};

void cut_companion(Companion& companion, const std::string& name, const Picks& picks) {
  for (std::size_t axis = 0; axis < companion.dimensions.size(); ++axis) {
    if (companion.dimensions[axis].name != name) continue;
    std::size_t width = 1;
    for (const Dimension& faster : std::span(companion.dimensions).subspan(axis + 1)) width *= faster.length;
    const std::size_t length = std::exchange(companion.dimensions[axis].length, std::ssize(picks));
    companion.read = [picks, width, length, read_all = companion.read] {
      const Values all = read_all();
      Values kept(all.type(), 0);
      for (std::size_t row = 0; row < all.size(); row += length * width) {
        for (const Index pick : picks) kept.append(all, row + pick * width, width);
      }
      return kept;
    };
    companion.attributes.erase("actual_range");
  }
}

/// A coordinate along the variable's first dimension, for a value that holds for all its fields.
Companion implied_coordinate(const FieldVariable& variable, const std::string& name) {
  const Dimension& first = variable.dimensions.at(0);
  const double value = variable.implied.at(name);
  return {{name + formatted(" %g along ", value) + first.name, {first}},
          [value, length = first.length] { return Values(std::vector(length, value)); }};
}

/// The coordinates of a variable: those of its dimensions, those that it names, and those that it implies.
std::vector<std::string> coordinates_of(const FieldVariable& variable) {
  std::vector<std::string> names = linked_names(variable.attributes, "coordinates");
  for (const Dimension& dimension : variable.dimensions) names.push_back(dimension.name);
  for (const auto& [name, value] : variable.implied) names.push_back(implied_coordinate(variable, name).name);
  return names;
}

/// Users think of levels in hPa, and CMIP has levels of both 500 Pa and 500 hPa.
void convert_to_hectopascals(Companion& level) {
  if (level.attributes.word("units") != "pa") return;
  level.unpack();
  level.attributes.update({{"units", "hPa"}, {"scale_factor", 0.01}});
}

/// Whether a companion has one value for each entry of one dimension, or a single one.
bool is_list_of_values(const Companion& companion) {
  if (companion.dimensions.size() > 2 || companion.elements() > Companion::max_elements) return false;
  return companion.dimensions.size() < 2 || companion.read().type() == Values::Type::characters;
}

bool is_level(const Companion& coordinate) {
  static const std::regex pressure("h?pa|mb|(milli|m)bars?");
  static const std::regex usual("p?lev(el)?s?|.*_level|isobaric.*");
  const Attributes& attributes = coordinate.attributes;
  return attributes.word("axis") == "z" || attributes.find("positive") != nullptr ||
         std::regex_match(attributes.word("units"), pressure) || std::regex_match(lower_case(coordinate.name), usual);
}

/// Applies one option.
class Selector {
 public:
  explicit Selector(Source& source) : source_(source) {
    std::set<std::string> seen;
    for (const FieldVariable& variable : source.fields) {
      for (const Dimension& dimension : variable.dimensions) {
        if (seen.insert(dimension.name).second) dimensions_.push_back(dimension);
      }
    }
  }

  void take_index(const std::string& name, Index index) {
    const Dimension* dimension = find_named(dimensions_, name);
    if (dimension == nullptr)
      source_.refuse("--at names " + name + ", which is no leading dimension of " + joined(names_of(source_.fields)));
    if (index >= dimension->length)
      source_.refuse(name + " has " + std::to_string(dimension->length) + " entries, and no index " +
                     std::to_string(index));
    Marks taken(dimension->length);
    taken[index] = true;
    take_marked({{name, taken}});
  }

  void take_marked(const std::map<std::string, Marks>& by_dimension) {
    for (const auto& [name, taken] : by_dimension)
      tests_[name] = std::make_shared<Test>(Test{{*find_named(dimensions_, name)}, taken});
    apply();
  }

  void take_values(const Selection& selection) {
    std::vector<bool> is_found(selection.values.size());
    std::vector<std::string> offered;
    std::set<std::string> meanings;
    for (const Companion& coordinate : coordinates_called(selection.name)) {
      const CoordinateValues values(coordinate);
      Test test{coordinate.dimensions, Marks(values.size())};
      std::erase_if(test.dimensions,
                    [&](const Dimension& one) { return find_named(dimensions_, one.name) == nullptr; });
      Index places = 1;
      for (const Dimension& dimension : test.dimensions) places *= dimension.length;
      if (places != values.size()) continue;
      for (std::size_t i = 0; i < is_found.size(); ++i) {
        if (values.mark(selection.values[i], test.taken)) is_found[i] = true;
      }
      tests_[coordinate.name] = std::make_shared<Test>(std::move(test));
      offered.push_back(coordinate.name.substr(0, coordinate.name.find(' ')) + " has " + values.summary());
      meanings.insert(coordinate.attributes.word("standard_name"));
    }
    if (const auto lacking = std::ranges::find(is_found, false); lacking != is_found.end())
      source_.refuse("no field has " + selection.name + "=" + selection.values[lacking - is_found.begin()] + "; " +
                     joined(offered, "; "));
    if (meanings.contains("time") && meanings.contains("forecast_reference_time")) {
      source_.refuse(
          "time is when forecasts start for some variables, and what the fields are for in others; select by "
          "valid_time or by start");
    }
    apply();
  }

 private:
  /// Those of the leading dimensions come first.
  std::vector<Companion> all_coordinates() const {
    std::set<std::string> named;
    for (const FieldVariable& variable : source_.fields) {
      for (const std::string& name : linked_names(variable.attributes, "coordinates")) named.insert(name);
    }
    std::vector<Companion> all;
    all.reserve(dimensions_.size());
    for (const Dimension& dimension : dimensions_) all.push_back(coordinate_along(source_, dimension));
    std::ranges::copy_if(source_.companions, std::back_inserter(all), [&](const Companion& other) {
      return named.contains(other.name) && find_named(dimensions_, other.name) == nullptr &&
             other.elements() <= Companion::max_elements;
    });
    return all;
  }

  std::vector<Companion> coordinates_called(const std::string& typed) const {
    // Variables whose levels differ have level, level_2 and so on.
    static const std::regex number("_[0-9]+$");
    const std::string name = lower_case(typed);
    const std::string meaning = name == "valid_time" ? "time" : (name == "start" ? "forecast_reference_time" : "none");
    const std::vector<Companion> all = all_coordinates();
    std::vector<Companion> found;
    std::ranges::copy_if(all, std::back_inserter(found), [&](const Companion& coordinate) {
      const std::string own = lower_case(coordinate.name);
      return own == name || std::regex_replace(own, number, "") == name ||
             coordinate.attributes.word("standard_name") == meaning;
    });
    for (const FieldVariable& variable : source_.fields) {
      if (!variable.implied.contains(name)) continue;
      const Companion implied = implied_coordinate(variable, name);
      if (find_named(found, implied.name) == nullptr) found.push_back(implied);
    }
    if (found.empty() && (name == "time" || name == "level")) {
      std::copy_if(
          all.begin(), all.begin() + std::ssize(dimensions_), std::back_inserter(found),
          [&](const Companion& coordinate) { return name == "time" ? is_time(coordinate) : is_level(coordinate); });
      std::ranges::for_each(found, convert_to_hectopascals);
    }
    if (!found.empty()) return found;
    std::vector<std::string> names;
    names.reserve(all.size());
    for (const Companion& coordinate : all) names.push_back(coordinate.name);
    source_.refuse("--select names " + typed + ", which is no leading dimension or coordinate; " +
                   (names.empty() ? "the fields have none" : "there are " + joined(names)));
  }

  /// Returns whether a field is left.
  bool cut(FieldVariable& variable, const std::map<std::string, std::shared_ptr<const Picks>>& kept) const {
    bool is_excluded = false;
    bool has_holes = variable.present.has_value();
    for (const std::string& name : coordinates_of(variable)) {
      if (!tests_.contains(name)) continue;
      const std::shared_ptr<const Test>& test = tests_.at(name);
      const auto is_own = [&](const Dimension& one) { return find_named(variable.dimensions, one.name) != nullptr; };
      if (std::ranges::count(test->taken, true) == 0) {
        is_excluded = true;
      } else if (variable.reader && find_named(dimensions_, name) == nullptr &&
                 std::ranges::all_of(test->dimensions, is_own)) {
        variable.reader = std::make_shared<TestingReader>(variable, test);
        has_holes = true;
      }
    }
    for (std::size_t axis = 0; axis < variable.dimensions.size(); ++axis) {
      Dimension& dimension = variable.dimensions[axis];
      if (!kept.contains(dimension.name)) continue;
      dimension.length = std::ssize(*kept.at(dimension.name));
      if (variable.reader)
        variable.reader = std::make_shared<PickingReader>(variable.reader, axis, kept.at(dimension.name));
    }
    if (has_holes && variable.defect.empty()) variable.list_present();
    return !is_excluded && !(variable.present && variable.present->empty());
  }

  /// A dimension keeps the entries at which any test takes something. If none does, it stays whole.
  std::map<std::string, std::shared_ptr<const Picks>> entries_to_keep() const {
    std::map<std::string, std::set<Index>> used;
    for (const auto& [name, test] : tests_) {
      for (Index place = 0; place < std::ssize(test->taken); ++place) {
        Index rest = place;
        for (auto along = test->dimensions.rbegin(); test->taken[place] && along != test->dimensions.rend(); ++along)
          used[along->name].insert(std::exchange(rest, rest / along->length) % along->length);
      }
    }
    std::map<std::string, std::shared_ptr<const Picks>> kept;
    for (const auto& [name, entries] : used) kept[name] = std::make_shared<const Picks>(entries.begin(), entries.end());
    return kept;
  }

  void apply() {
    const std::map<std::string, std::shared_ptr<const Picks>> kept = entries_to_keep();
    for (FieldVariable& variable : source_.unselected) cut(variable, kept);
    std::vector<FieldVariable> left;
    for (FieldVariable& variable : source_.fields)
      (cut(variable, kept) ? left : source_.unselected).push_back(std::move(variable));
    source_.fields = std::move(left);
    if (source_.fields.empty()) source_.refuse("no field has all that is selected");
    for (const auto& [name, picks] : kept) {
      for (Companion& companion : source_.companions) cut_companion(companion, name, *picks);
    }
  }

  Source& source_;
  std::vector<Dimension> dimensions_;
  /// By the coordinate's name.
  std::map<std::string, std::shared_ptr<const Test>> tests_;
};

}  // namespace

Companion coordinate_along(const Source& source, const Dimension& dimension) {
  const Companion* own = find_named(source.companions, dimension.name);
  if (own != nullptr && !own->dimensions.empty() && own->dimensions[0].name == dimension.name &&
      is_list_of_values(*own))
    return *own;
  return {{dimension.name, {dimension}}, [dimension, file = source.name()]() -> Values {
            if (static_cast<double>(dimension.length) > Companion::max_elements)
              throw FileError(file, dimension.name + " has more entries than the limit for a coordinate");
            std::vector<int> counts(dimension.length);
            std::iota(counts.begin(), counts.end(), 0);
            return counts;
          }};
}

void keep_used_entries(Source& source, const std::vector<std::string>& names) {
  const std::set<std::string> taken(names.begin(), names.end());
  std::map<std::string, Marks> used;
  std::set<std::string> whole;
  for (const FieldVariable& variable : source.fields) {
    if (!taken.contains(variable.name)) continue;
    for (std::size_t axis = 0; axis < variable.dimensions.size(); ++axis) {
      const Dimension& dimension = variable.dimensions[axis];
      if (!variable.present) {
        whole.insert(dimension.name);
        continue;
      }
      Marks& marks = used.try_emplace(dimension.name, dimension.length).first->second;
      for (Index field = 0; field < variable.fields(); ++field) marks[variable.position(field)[axis]] = true;
    }
  }
  std::erase_if(
      used, [&](const auto& one) { return whole.contains(one.first) || std::ranges::count(one.second, false) == 0; });
  if (!used.empty()) Selector(source).take_marked(used);
}

void select_entries(Source& source, const Options& options) {
  for (const auto& [name, index] : options.at) Selector(source).take_index(name, index);
  for (const Selection& selection : options.selections) Selector(source).take_values(selection);
}

}  // namespace tesseral::cli
