#include "source/joined_field.hpp"

#include <cstring>
#include <set>
#include <utility>

#include "source/links.hpp"
#include "source/rearranged.hpp"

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
      : pieces_(std::move(pieces)), axis_(axis), origins_(std::move(origins)) {
    std::map<std::size_t, Index> by_first_time;
    for (const std::vector<Origin>& copies : origins_)
      files_.push_back(by_first_time.try_emplace(copies[0].first, std::ssize(by_first_time)).first->second);
  }

  Index read(const Position& position, const View& fields) override {
    const Index count = fields.shape()[0];
    const Index run = axis_ && *axis_ + 1 == position.size() ? 1 : count;
    Index missing = 0;
    for (Index done = 0; done < count; done += run)
      missing += read_copies(origins_[axis_ ? position[*axis_] + done : 0], position, fields.slice(0, done, run));
    return missing;
  }

  void rest() override { pieces_[latest_].variable.reader->rest(); }

  bool has(const Position& position) const override {
    const auto [reader, own] = first_copy(position);
    return reader->has(own);
  }

  Index file_of(const Position& position) const override { return files_[axis_ ? position[*axis_] : 0]; }

  std::string message(const Position& position) const override {
    const auto [reader, own] = first_copy(position);
    return reader->message(own);
  }

  std::vector<std::string> warnings() const override {
    std::vector<std::string> all;
    for (const Piece& piece : pieces_) {
      for (const std::string& warning : piece.variable.reader->warnings()) all.push_back(piece.path + ": " + warning);
    }
    return all;
  }

 private:
  std::pair<const FieldReader*, Position> first_copy(Position position) const {
    const Origin& origin = origins_[axis_ ? position[*axis_] : 0][0];
    if (axis_) position[*axis_] = origin.second;
    return {pieces_[origin.first].variable.reader.get(), position};
  }

  Index read_copies(const std::vector<Origin>& copies, Position position, const View& fields) {
    const auto read_from = [&](const Origin& origin, const View& into) {
      if (axis_) position[*axis_] = origin.second;
      return pieces_[origin.first].variable.reader->read(position, into);
    };
    if (copies[0].first != latest_) pieces_[std::exchange(latest_, copies[0].first)].variable.reader->rest();
    const Index missing = read_from(copies[0], fields);
    for (const Origin& other : std::span(copies).subspan(1)) {
      Tensor copy(fields.shape(), fields.dtype());
      read_from(other, copy);
      pieces_[other.first].variable.reader->rest();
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
  std::vector<Index> files_;  ///< For each time, its piece's place in the order of time.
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

/// Lets pieces that start at another ring or longitude read as the first does.
class Aligner {
 public:
  void align(FieldVariable& piece, const FieldVariable& first) {
    const Space& from = *piece.space;
    const Space& to = *first.space;
    if (from.spectrum || to.spectrum || !from.stored || !to.stored || from.matches(to) ||
        !to.stored->has_points_of(*from.stored))
      return;
    // Many files have one form, and an arrangement is as large as a field.
    Arrangement& sources = known_[{from.description(), from.stored->columns, &to}];
    if (!sources) sources = std::make_shared<const std::vector<Index>>(to.stored->sources_in(*from.stored));
    rearrange(piece, first.space, sources);
  }

 private:
  std::map<std::tuple<std::string, std::vector<Index>, const Space*>, Arrangement> known_;
};

FieldVariable join_pieces(const std::vector<Piece>& pieces, const std::vector<JoinedAxis>& axes) {
  const std::string& name = pieces.at(0).variable.name;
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
    whole.is_from_grib = whole.is_from_grib && other.variable.is_from_grib;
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
  if (whole.defect.empty() &&
      std::ranges::any_of(pieces, [](const Piece& one) { return one.variable.present.has_value(); }))
    whole.list_present();
  return whole;
}

}  // namespace

std::vector<FieldVariable> join_fields(const std::vector<Source>& files, const std::vector<JoinedAxis>& axes) {
  std::map<std::string, std::size_t> places;
  std::vector<std::vector<Piece>> by_name;
  Aligner aligner;
  for (std::size_t file = 0; file < files.size(); ++file) {
    for (const FieldVariable& variable : files[file].fields) {
      const auto [place, is_new] = places.try_emplace(variable.name, by_name.size());
      std::vector<Piece>& pieces = is_new ? by_name.emplace_back() : by_name[place->second];
      pieces.push_back({file, files[file].name(), variable});
      if (!is_new) aligner.align(pieces.back().variable, pieces[0].variable);
    }
  }
  std::vector<FieldVariable> all;
  all.reserve(by_name.size());
  for (const std::vector<Piece>& pieces : by_name) all.push_back(join_pieces(pieces, axes));
  return all;
}

}  // namespace tesseral::cli
