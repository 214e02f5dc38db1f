#include "cf/variable_reader.hpp"

#include <numbers>
#include <utility>

#include "arrays.hpp"
#include "cf/value_coding.hpp"

namespace tesseral::cli {
namespace {

class VariableReader : public FieldReader {
 public:
  VariableReader(std::shared_ptr<ArrayFile> file, const StoredVariable& variable, std::vector<int> leading_axes,
                 std::vector<int> field_axes, bool is_field)
      : file_(std::move(file)),
        variable_(variable),
        coding_(*file_, variable, is_field),
        leading_axes_(std::move(leading_axes)),
        field_axes_(std::move(field_axes)) {}

  const ValueCoding& coding() const { return coding_; }

  Index read(const Position& position, const View& fields) override {
    if (!cache_bytes_) cache_bytes_ = shared_chunk_bytes();
    Index missing = 0;
    with_reals(fields, [&](auto values) { missing = read_and_decode(position, fields.shape()[0], values); });
    return missing;
  }

  void rest() override { file_->drop_chunks(variable_); }

  std::vector<std::string> warnings() const override {
    if (doubtful_ == 0) return {};
    return {variable_.name + " has netCDF's default fill value at " + std::to_string(doubtful_) +
            " points between values that are close to it, so they were taken as packed data"};
  }

 private:
  /// The chunks that consecutive fields share. While the file keeps them, none is decompressed twice.
  double shared_chunk_bytes() const {
    const std::vector<std::size_t> chunk = file_->chunk_shape(variable_);
    if (chunk.empty()) return 0;
    // A chunk comes back after every chunk along the dimensions that change faster than its slowest long one.
    const auto slowest = std::ranges::find_if(leading_axes_, [&](int axis) { return chunk[axis] > 1; });
    if (slowest == leading_axes_.end()) return 0;
    auto bytes = static_cast<double>(Values::width(variable_.type.value()));
    for (int axis = 0; axis < std::ssize(chunk); ++axis) {
      const bool passes = axis > *slowest || std::ranges::count(field_axes_, axis) > 0;
      const auto size = static_cast<double>(chunk[axis]);
      bytes *= size * (passes ? std::ceil(static_cast<double>(variable_.dimensions[axis].length) / size) : 1);
    }
    return std::min(bytes, 0x1p30);
  }

  /// Fields that differ only along the last leading dimension are one box of the file.
  template <class T>
  void read_stored(const Position& position, Index fields, std::span<T> values) const {
    std::vector<std::size_t> start(variable_.dimensions.size());
    std::vector<std::size_t> count(start.size(), 1);
    for (std::size_t i = 0; i < position.size(); ++i) start[leading_axes_[i]] = position[i];
    for (const int axis : field_axes_) count[axis] = variable_.dimensions[axis].length;
    std::vector<int> wanted = field_axes_;
    if (!position.empty()) {
      wanted.insert(wanted.begin(), leading_axes_.back());
      count[wanted[0]] = fields;
    }
    std::vector<T> stored(std::ranges::is_sorted(wanted) ? 0 : values.size());
    file_->read_box(variable_, {start, count},
                    View(stored.empty() ? values.data() : stored.data(), {std::ssize(values)}),
                    cache_bytes_.value_or(0));
    if (stored.empty()) return;

    Shape shape;
    Shape strides;
    for (const int axis : wanted) {
      shape.push_back(static_cast<Index>(count[axis]));
      strides.push_back(1);
      for (std::size_t later = axis + 1; later < count.size(); ++later) strides[-1] *= static_cast<Index>(count[later]);
    }
    copy(ConstView(stored.data(), shape, strides), View(values.data(), shape));
  }

  template <class T>
  Index read_and_decode(const Position& position, Index fields, std::span<T> values) {
    if (std::is_same_v<T, float> && !coding_.keeps_floats()) {
      std::vector<double> wide(values.size());
      const Index missing = read_and_decode(position, fields, std::span(wide));
      std::ranges::transform(wide, values.begin(), [](double value) { return static_cast<T>(value); });
      return missing;
    }
    read_stored(position, fields, values);
    const Index size = std::ssize(values) / fields;
    Index missing = 0;
    for (Index field = 0; field < fields; ++field) missing += coding_.decode(values.subspan(field * size, size));
    if (const std::optional<double> doubtful = coding_.doubtful_value())
      doubtful_ += std::ranges::count(values, static_cast<T>(*doubtful));
    return missing;
  }

  std::shared_ptr<ArrayFile> file_;
  const StoredVariable& variable_;
  ValueCoding coding_;
  std::vector<int> leading_axes_;
  std::vector<int> field_axes_;
  std::optional<double> cache_bytes_;
  Index doubtful_ = 0;
};

FieldVariable read_along(const std::shared_ptr<ArrayFile>& file, const StoredVariable& variable,
                         const std::vector<int>& field_axes, bool is_field) {
  double claimed = 1;
  for (const Dimension& dimension : variable.dimensions)
    claimed *= std::max(1.0, static_cast<double>(dimension.length));
  if (claimed > 0x1p56)
    file->refuse(variable.name + formatted(" claims %.3g values, which is past the limit", claimed));
  FieldVariable fields{{variable.name, {}, variable.attributes}, nullptr, 1};
  std::vector<int> leading_axes;
  for (int axis = 0; axis < std::ssize(variable.dimensions); ++axis) {
    if (std::ranges::count(field_axes, axis) > 0) {
      fields.field_size *= variable.dimensions[axis].length;
    } else {
      leading_axes.push_back(axis);
      fields.dimensions.push_back(variable.dimensions[axis]);
    }
  }
  fields.defect = variable.defect;
  try {
    const auto reader = std::make_shared<VariableReader>(file, variable, leading_axes, field_axes, is_field);
    fields.reader = reader;
    fields.warnings = reader->coding().warnings();
    if (reader->coding().has_valid_range())
      fields.note_on_missing = "values outside its valid_range, valid_min or valid_max count as missing";
    if (const std::optional<double> doubtful = reader->coding().doubtful_value())
      fields.note_on_missing +=
          formatted("%snetCDF's default fill value counts as missing; as packed data it would be %.17g",
                    fields.note_on_missing.empty() ? "" : "; ", *doubtful);
  } catch (const FileError& error) {
    fields.defect = error.cause();
  }
  // The values are decoded, so these would make readers of an output change them again.
  for (const char* name : {"_FillValue", "_Unsigned", "missing_value", "scale_factor", "add_offset", "valid_range",
                           "valid_min", "valid_max", "actual_range", "unpacked_valid_range"})
    fields.attributes.erase(name);
  return fields;
}

}  // namespace

FieldVariable as_fields(const std::shared_ptr<ArrayFile>& file, const StoredVariable& variable,
                        const std::vector<int>& field_axes) {
  return read_along(file, variable, field_axes, true);
}

std::vector<double> read_coordinate(const std::shared_ptr<ArrayFile>& file, const StoredVariable& coordinate) {
  const Index length = coordinate.dimensions.at(0).length;
  const FieldVariable decoded = read_along(file, coordinate, {0}, false);
  if (!decoded.defect.empty()) file->refuse(decoded.defect);
  if (static_cast<double>(length) > Companion::max_elements)
    file->refuse(coordinate.name + " has more values than the limit for a coordinate");
  std::vector<double> values(length);
  if (length > 0) decoded.read(0, View(values.data(), {1, length}));
  if (coordinate.attributes.word("units").starts_with("rad")) {
    for (double& angle : values) angle *= 180 / std::numbers::pi;
  }
  return values;
}

}  // namespace tesseral::cli
