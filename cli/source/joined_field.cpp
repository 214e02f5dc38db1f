#include "source/joined_field.hpp"

#include <cstring>
#include <set>
#include <utility>

#include "source/links.hpp"

namespace tesseral::cli {
namespace {

/// One file's part of a variable.
struct Piece {
  std::size_t file;
  std::string path;
  FieldVariable variable;
};

/// A piece, and the index of a time in it.
using Origin = std::pair<std::size_t, Index>;

/// Reads each field from the pieces that have it. Files may repeat one, such as the orography or the surface pressure,
/// and the copies must then agree.
class PiecesReader : public FieldReader {
 public:
  /// `origins` has the copies for each time along the dimension `axis`. Without one, it has them for the whole
  /// variable.
  PiecesReader(std::vector<Piece> pieces, std::optional<std::size_t> axis, std::vector<std::vector<Origin>> origins)
      : pieces_(std::move(pieces)), axis_(axis), origins_(std::move(origins)) {}

  Index read(const std::vector<Index>& position, const View& fields) override {
    const Index count = fields.shape()[0];
    const Index run = axis_ && *axis_ + 1 == position.size() ? 1 : count;
    Index missing = 0;
    for (Index done = 0; done < count; done += run)
      missing += read_copies(origins_[axis_ ? position[*axis_] + done : 0], position, fields.slice(0, done, run));
    return missing;
  }

  void rest() override {
    for (const Piece& piece : pieces_) piece.variable.reader->rest();
  }

  std::vector<std::string> warnings() const override {
    std::vector<std::string> all;
    for (const Piece& piece : pieces_) {
      for (const std::string& warning : piece.variable.reader->warnings()) all.push_back(piece.path + ": " + warning);
    }
    return all;
  }

 private:
  Index read_copies(const std::vector<Origin>& copies, std::vector<Index> position, const View& fields) {
    const auto read_from = [&](const Origin& origin, const View& into) {
      if (axis_) position[*axis_] = origin.second;
      return pieces_[origin.first].variable.reader->read(position, into);
    };
    if (copies[0].first != latest_) pieces_[std::exchange(latest_, copies[0].first)].variable.reader->rest();
    const Index missing = read_from(copies[0], fields);
    for (const Origin& other : std::span(copies).subspan(1)) {
      Tensor copy(fields.shape(), fields.dtype());
      read_from(other, copy);
      if (std::memcmp(copy.view().data(), fields.data(), fields.shape().elements() * size_of(fields.dtype())) != 0) {
        throw FileError(pieces_[latest_].path + " and " + pieces_[other.first].path,
                        "both have " + pieces_[0].variable.name + ", with different values " +
                            (axis_ ? "at one time" : "and no times to set them apart"));
      }
    }
    return missing;
  }

  std::vector<Piece> pieces_;
  std::optional<std::size_t> axis_;
  std::vector<std::vector<Origin>> origins_;
  std::size_t latest_ = 0;
};

std::set<std::string> coordinate_names(const Variable& variable) {
  const std::vector<std::string> names = linked_names(variable.attributes, "coordinates");
  return {names.begin(), names.end()};
}

/// What keeps two pieces apart, if anything.
const char* difference(const FieldVariable& a, const FieldVariable& b) {
  const auto radius = [](const FieldVariable& variable) { return variable.sphere ? variable.sphere->radius : 0; };
  if (a.space->stored && !a.space->matches(*b.space)) return a.space->spectrum ? "spectra or source grids" : "grids";
  if (!std::ranges::equal(a.dimensions, b.dimensions, {}, &Dimension::name, &Dimension::name)) return "dimensions";
  if (trimmed(a.attributes.text("units")) != trimmed(b.attributes.text("units"))) return "units";
  if (radius(a) != radius(b)) return "spheres";
  for (const auto& [attribute, values] : a.run) {
    // A scenario goes on where its historical experiment ends. Copies of a static field are compared anyway.
    const bool may_differ = attribute == "experiment_id" || a.dimensions.empty() || !b.run.contains(attribute);
    if (!may_differ && b.run.at(attribute) != values) return "members or models";
  }
  return coordinate_names(a) != coordinate_names(b) ? "coordinates" : nullptr;
}

/// Gives `whole` its reader along the axis, or returns the defect.
std::string read_by_period(FieldVariable& whole, std::size_t place, const JoinedAxis& axis,
                           const std::vector<Piece>& pieces) {
  std::vector<std::vector<Origin>> origins(axis.dimension().length);
  for (std::size_t piece = 0; piece < pieces.size(); ++piece) {
    const std::vector<Index>& places = axis.places(pieces[piece].file);
    for (Index index = 0; index < std::ssize(places); ++index) origins[places[index]].emplace_back(piece, index);
  }
  if (const auto gap = std::ranges::find(origins, std::vector<Origin>()); gap != origins.end()) {
    return "the coordinates differ: no file has " + whole.name + " at " + axis.label(gap - origins.begin()) +
           ", as one has another variable";
  }
  whole.reader = std::make_shared<PiecesReader>(pieces, place, std::move(origins));
  return {};
}

}  // namespace

FieldVariable join_field(const std::string& name, const std::vector<Source>& files,
                         const std::vector<JoinedAxis>& axes) {
  std::vector<Piece> pieces;
  for (std::size_t file = 0; file < files.size(); ++file) {
    if (const FieldVariable* variable = find_named(files[file].fields, name))
      pieces.push_back({file, files[file].name(), *variable});
  }
  FieldVariable whole = pieces.at(0).variable;
  const auto note_defect = [&](const std::string& defect) {
    if (whole.defect.empty()) whole.defect = defect;
  };
  for (const Piece& other : std::span(pieces).subspan(1)) {
    note_defect(other.variable.defect);
    if (const char* what = difference(whole, other.variable))
      note_defect(name + " has different " + what + " in " + pieces[0].path + " and " + other.path);
    for (const auto& [attribute, values] : other.variable.run)
      whole.run[attribute].insert(values.begin(), values.end());
    if (whole.absence.empty()) whole.absence = other.variable.absence;
    std::ranges::copy(other.variable.warnings, std::back_inserter(whole.warnings));
  }
  std::vector<Origin> copies(pieces.size());
  for (std::size_t piece = 0; piece < pieces.size(); ++piece) copies[piece].first = piece;
  if (pieces.size() > 1) whole.reader = std::make_shared<PiecesReader>(pieces, std::nullopt, std::vector(1, copies));
  int joined_dimensions = 0;
  for (const JoinedAxis& axis : axes) {
    Dimension* dimension = find_named(whole.dimensions, axis.dimension().name);
    if (dimension == nullptr) continue;
    *dimension = axis.dimension();
    if (++joined_dimensions > 1) note_defect(name + " has different coordinates along two dimensions");
    if (whole.defect.empty()) whole.defect = read_by_period(whole, dimension - whole.dimensions.data(), axis, pieces);
  }
  return whole;
}

}  // namespace tesseral::cli
