#include "netcdf/variable_reader.hpp"

#include <cerrno>
#include <utility>

#include "arrays.hpp"
#include "netcdf/value_coding.hpp"

namespace tesseral::cli {
namespace {

int get_box(int file, int variable, const std::size_t* start, const std::size_t* count, float* values) {
  return nc_get_vara_float(file, variable, start, count, values);
}

int get_box(int file, int variable, const std::size_t* start, const std::size_t* count, double* values) {
  return nc_get_vara_double(file, variable, start, count, values);
}

class VariableReader : public FieldReader {
 public:
  VariableReader(std::shared_ptr<NetcdfFile> file, const NetcdfVariable& variable, std::vector<int> leading_axes,
                 std::vector<int> field_axes)
      : file_(std::move(file)),
        variable_(variable),
        coding_(*file_, variable),
        leading_axes_(std::move(leading_axes)),
        field_axes_(std::move(field_axes)) {}

  const ValueCoding& coding() const { return coding_; }

  Index read(const std::vector<Index>& position, const View& fields) override {
    file_->id();
    if (std::exchange(cache_epoch_, file_->epoch()) != file_->epoch()) set_chunk_cache(shared_chunk_bytes());
    Index missing = 0;
    with_reals(fields, [&](auto values) { missing = read_and_decode(position, fields.shape()[0], values); });
    return missing;
  }

  void rest() override {
    if (std::exchange(cache_epoch_, 0) == file_->epoch()) set_chunk_cache(0);
  }

  std::vector<std::string> warnings() const override {
    if (doubtful_ == 0) return {};
    return {variable_.name + " has netCDF's default fill value at " + std::to_string(doubtful_) +
            " points between values that are close to it, so they were taken as packed data"};
  }

 private:
  /// Empty unless the variable has chunks.
  std::vector<std::size_t> chunk_shape() const {
    int storage = NC_CONTIGUOUS;
    std::vector<std::size_t> chunk(variable_.dimensions.size());
    const int status = nc_inq_var_chunking(file_->id(), variable_.id, &storage, chunk.data());
    return status == NC_NOERR && storage == NC_CHUNKED ? chunk : std::vector<std::size_t>();
  }

  /// The chunks that consecutive fields share. While netCDF keeps them, none is decompressed twice.
  double shared_chunk_bytes() const {
    const std::vector<std::size_t> chunk = chunk_shape();
    if (chunk.empty()) return 0;
    // A chunk comes back after every chunk along the dimensions that change faster than its slowest long one.
    const auto slowest = std::ranges::find_if(leading_axes_, [&](int axis) { return chunk[axis] > 1; });
    if (slowest == leading_axes_.end()) return 0;
    std::size_t element = 0;
    file_->check(nc_inq_type(file_->id(), variable_.type, nullptr, &element));
    auto bytes = static_cast<double>(element);
    for (int axis = 0; axis < std::ssize(chunk); ++axis) {
      const bool passes = axis > *slowest || std::ranges::count(field_axes_, axis) > 0;
      const auto size = static_cast<double>(chunk[axis]);
      bytes *= size * (passes ? std::ceil(static_cast<double>(variable_.dimensions[axis].length) / size) : 1);
    }
    return std::min(bytes, 0x1p30);
  }

  void set_chunk_cache(double bytes) const {
    if (chunk_shape().empty()) return;
    errno = 0;
    file_->check_read(nc_set_var_chunk_cache(file_->id(), variable_.id, static_cast<std::size_t>(bytes), 20011, 0),
                      variable_);
  }

  /// Fields that differ only along the last leading dimension are one box of the file.
  template <class T>
  void read_stored(const std::vector<Index>& position, Index fields, std::span<T> values) const {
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
    errno = 0;
    file_->check_read(
        get_box(file_->id(), variable_.id, start.data(), count.data(), stored.empty() ? values.data() : stored.data()),
        variable_);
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
  Index read_and_decode(const std::vector<Index>& position, Index fields, std::span<T> values) {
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

  std::shared_ptr<NetcdfFile> file_;
  const NetcdfVariable& variable_;
  ValueCoding coding_;
  std::vector<int> leading_axes_;
  std::vector<int> field_axes_;
  int cache_epoch_ = 0;  ///< The file's epoch in which the chunk cache was sized.
  Index doubtful_ = 0;
};

}  // namespace

FieldVariable as_fields(const std::shared_ptr<NetcdfFile>& file, const NetcdfVariable& variable,
                        const std::vector<int>& field_axes) {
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
  try {
    const auto reader = std::make_shared<VariableReader>(file, variable, leading_axes, field_axes);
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

}  // namespace tesseral::cli
