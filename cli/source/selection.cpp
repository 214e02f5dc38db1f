#include "source/selection.hpp"

#include <numeric>
#include <regex>

#include "source/coordinate_values.hpp"
#include "source/links.hpp"
#include "source/time_units.hpp"

namespace tesseral::cli {
namespace {

/// For each entry of a dimension, whether it is taken.
using Marks = std::vector<bool>;

/// For each entry that is left of a dimension, the one that it was.
using Picks = std::vector<Index>;
/// Stands for an entry that only other variables take.
constexpr Index no_pick = -1;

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

  bool has(const Position& position) const override {
    return (*picks_)[position[axis_]] != no_pick && ReaderOver::has(position);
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

/// The coordinates of a variable: those of its dimensions, and those that it names.
std::vector<std::string> coordinates_of(const FieldVariable& variable) {
  std::vector<std::string> names = linked_names(variable.attributes, "coordinates");
  for (const Dimension& dimension : variable.dimensions) names.push_back(dimension.name);
  return names;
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
    tests_[name] = {name, taken};
    apply();
  }

  void take_marked(const std::map<std::string, Marks>& by_dimension) {
    for (const auto& [name, taken] : by_dimension) tests_[name] = {name, taken};
    apply();
  }

  void take_values(const Selection& selection) {
    std::vector<bool> is_found(selection.values.size());
    std::vector<std::string> offered;
    for (const Companion& coordinate : coordinates_called(selection.name)) {
      const CoordinateValues values(coordinate);
      const bool is_along =
          !coordinate.dimensions.empty() && find_named(dimensions_, coordinate.dimensions[0].name) != nullptr;
      Test& test = tests_[coordinate.name] = {is_along ? coordinate.dimensions[0].name : "", Marks(values.size())};
      for (std::size_t i = 0; i < is_found.size(); ++i) {
        if (values.mark(selection.values[i], test.taken)) is_found[i] = true;
      }
      offered.push_back(coordinate.name + " has " + values.summary());
    }
    if (const auto lacking = std::ranges::find(is_found, false); lacking != is_found.end())
      source_.refuse("no field has " + selection.name + "=" + selection.values[lacking - is_found.begin()] + "; " +
                     joined(offered, "; "));
    apply();
  }

 private:
  /// What one coordinate's values decide. A single value has no dimension.
  struct Test {
    std::string dimension;
    Marks taken;
  };

  std::vector<Companion> coordinates_called(const std::string& typed) const {
    std::set<std::string> named;
    for (const FieldVariable& variable : source_.fields) {
      for (const std::string& name : linked_names(variable.attributes, "coordinates")) named.insert(name);
    }
    std::vector<Companion> all;
    for (const Dimension& dimension : dimensions_) all.push_back(coordinate_along(source_, dimension));
    const Index of_dimensions = std::ssize(all);
    for (const Companion& other : source_.companions) {
      if (named.contains(other.name) && find_named(dimensions_, other.name) == nullptr && is_list_of_values(other))
        all.push_back(other);
    }
    // Variables whose levels differ have level, level_2 and so on.
    static const std::regex number("_[0-9]+$");
    const std::string name = lower_case(typed);
    std::vector<Companion> found;
    std::ranges::copy_if(all, std::back_inserter(found), [&](const Companion& coordinate) {
      const std::string own = lower_case(coordinate.name);
      return own == name || std::regex_replace(own, number, "") == name;
    });
    if (found.empty() && (name == "time" || name == "level")) {
      std::copy_if(
          all.begin(), all.begin() + of_dimensions, std::back_inserter(found),
          [&](const Companion& coordinate) { return name == "time" ? is_time(coordinate) : is_level(coordinate); });
    }
    if (!found.empty()) return found;
    std::vector<std::string> names;
    names.reserve(all.size());
    for (const Companion& coordinate : all) names.push_back(coordinate.name);
    source_.refuse("--select names " + typed + ", which is no leading dimension or coordinate; " +
                   (names.empty() ? "the fields have none" : "there are " + joined(names)));
  }

  /// Returns whether a field is left.
  bool cut(FieldVariable& variable, const std::map<std::string, Picks>& kept) {
    const std::vector<std::string> own = coordinates_of(variable);
    bool is_excluded = false;
    for (const std::string& name : own) {
      const auto test = tests_.find(name);
      is_excluded = is_excluded || (test != tests_.end() && std::ranges::count(test->second.taken, true) == 0);
    }
    bool has_holes = variable.present.has_value();
    for (std::size_t axis = 0; axis < variable.dimensions.size(); ++axis) {
      Dimension& dimension = variable.dimensions[axis];
      if (!kept.contains(dimension.name)) continue;
      const auto decider = std::ranges::find_if(own, [&](const std::string& name) {
        return tests_.contains(name) && tests_.at(name).dimension == dimension.name;
      });
      std::shared_ptr<const Picks>& picks = picks_[{dimension.name, decider == own.end() ? "" : *decider}];
      if (!picks) {
        Picks all = kept.at(dimension.name);
        if (decider != own.end())
          std::ranges::replace_if(all, [&](Index pick) { return !tests_.at(*decider).taken[pick]; }, no_pick);
        picks = std::make_shared<const Picks>(std::move(all));
      }
      has_holes = has_holes || std::ranges::count(*picks, no_pick) > 0;
      dimension.length = std::ssize(*picks);
      if (variable.reader) variable.reader = std::make_shared<PickingReader>(variable.reader, axis, picks);
    }
    if (has_holes && variable.defect.empty()) variable.list_present();
    return !is_excluded && !(variable.present && variable.present->empty());
  }

  void apply() {
    // Several coordinates along one dimension may decide, each for its own variables.
    std::map<std::string, Marks> by_dimension;
    for (const auto& [name, test] : tests_) {
      if (test.dimension.empty()) continue;
      Marks& any = by_dimension.try_emplace(test.dimension, test.taken).first->second;
      std::transform(any.begin(), any.end(), test.taken.begin(), any.begin(), std::logical_or());
    }
    std::map<std::string, Picks> kept;
    for (const auto& [name, taken] : by_dimension) {
      for (Index entry = 0; entry < std::ssize(taken); ++entry) {
        if (taken[entry]) kept[name].push_back(entry);
      }
    }
    for (FieldVariable& variable : source_.unselected) cut(variable, kept);
    std::vector<FieldVariable> left;
    for (FieldVariable& variable : source_.fields)
      (cut(variable, kept) ? left : source_.unselected).push_back(std::move(variable));
    source_.fields = std::move(left);
    if (source_.fields.empty()) source_.refuse("no field has all that is selected");
    for (const auto& [name, picks] : kept) {
      for (Companion& companion : source_.companions) cut_companion(companion, name, picks);
    }
  }

  Source& source_;
  std::vector<Dimension> dimensions_;
  /// By the coordinate's name.
  std::map<std::string, Test> tests_;
  /// By the dimension, and the coordinate that decides.
  std::map<std::array<std::string, 2>, std::shared_ptr<const Picks>> picks_;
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
