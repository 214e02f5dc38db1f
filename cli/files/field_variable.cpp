#include "files/field_variable.hpp"

#include <algorithm>
#include <utility>

namespace tesseral::cli {
namespace {

int get(int file, int variable, const std::size_t* start, const std::size_t* count, float* values) {
  return nc_get_vara_float(file, variable, start, count, values);
}

int get(int file, int variable, const std::size_t* start, const std::size_t* count, double* values) {
  return nc_get_vara_double(file, variable, start, count, values);
}

}  // namespace

FieldVariable::FieldVariable(const NetcdfFile& file, const Variable& variable, std::vector<int> field_axes)
    : file_(&file), variable_(&variable), field_axes_(std::move(field_axes)) {
  double elements = 1;
  for (const Dimension& dimension : variable.dimensions)
    elements *= std::max(1.0, static_cast<double>(dimension.length));
  if (elements > 0x1p56) file.refuse(name() + formatted(" claims %.3g values, which is past the limit", elements));
  for (int axis = 0; axis < std::ssize(variable.dimensions); ++axis) {
    if (std::ranges::count(field_axes_, axis) > 0) {
      field_size_ *= variable.dimensions[axis].length;
    } else {
      leading_axes_.push_back(axis);
      leading_.push_back(variable.dimensions[axis]);
    }
  }
  selected_.resize(leading_.size());
}

Index FieldVariable::fields() const {
  Index count = 1;
  for (const Dimension& dimension : leading_) count *= dimension.length;
  return count;
}

bool FieldVariable::select(const std::string& dimension, Index index) {
  const auto found = std::ranges::find(leading_, dimension, &Dimension::name);
  if (found == leading_.end()) return false;
  const auto place = found - leading_.begin();
  const Index length = variable_->dimensions[leading_axes_[place]].length;
  if (index >= length)
    file_->refuse(dimension + " has " + std::to_string(length) + " entries, and no index " + std::to_string(index));
  found->length = 1;
  selected_[place] = index;
  return true;
}

std::vector<Index> FieldVariable::position(Index field) const {
  std::vector<Index> indices = selected_;
  for (auto i = std::ssize(leading_) - 1; i >= 0; --i) {
    indices[i] += field % leading_[i].length;
    field /= leading_[i].length;
  }
  return indices;
}

void FieldVariable::keep_chunks(bool keeps) const {
  int storage = NC_CONTIGUOUS;
  std::vector<std::size_t> chunk(variable_->dimensions.size());
  if (nc_inq_var_chunking(file_->id(), variable_->id, &storage, chunk.data()) != NC_NOERR || storage != NC_CHUNKED)
    return;
  // A chunk comes back after every chunk along the dimensions that change faster than its slowest long one.
  const auto slowest = std::ranges::find_if(leading_axes_, [&](int axis) { return chunk[axis] > 1; });
  std::size_t element = 0;
  file_->check(nc_inq_type(file_->id(), variable_->type, nullptr, &element));
  auto bytes = static_cast<double>(keeps && slowest != leading_axes_.end() ? element : 0);
  for (int axis = 0; bytes > 0 && axis < std::ssize(chunk); ++axis) {
    const bool passes = axis > *slowest || std::ranges::count(field_axes_, axis) > 0;
    const auto size = static_cast<double>(chunk[axis]);
    bytes *= size * (passes ? std::ceil(static_cast<double>(variable_->dimensions[axis].length) / size) : 1);
  }
  file_->check(
      nc_set_var_chunk_cache(file_->id(), variable_->id, static_cast<std::size_t>(std::min(bytes, 0x1p30)), 20011, 0));
}

/// Fields that differ only along the last leading dimension are one box of the file.
template <class T>
void FieldVariable::read_run(Index first, std::span<T> values) const {
  const std::vector<Dimension>& dimensions = variable_->dimensions;
  const std::vector<Index> indices = position(first);
  std::vector<std::size_t> start(dimensions.size());
  std::vector<std::size_t> count(dimensions.size(), 1);
  for (std::size_t i = 0; i < indices.size(); ++i) start[leading_axes_[i]] = indices[i];
  for (const int axis : field_axes_) count[axis] = dimensions[axis].length;
  std::vector<int> wanted = field_axes_;
  if (!leading_.empty()) {
    wanted.insert(wanted.begin(), leading_axes_.back());
    count[wanted[0]] = values.size() / field_size_;
  }
  std::vector<T> stored(std::ranges::is_sorted(wanted) ? 0 : values.size());
  const int status =
      get(file_->id(), variable_->id, start.data(), count.data(), stored.empty() ? values.data() : stored.data());
  if (status != NC_NOERR) file_->refuse(name() + " is truncated or damaged: " + nc_strerror(status));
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
Index FieldVariable::read(Index first, std::span<T> values) const {
  const ValueCoding coding(*file_, *variable_);
  if (std::is_same_v<T, float> && !coding.keeps_floats()) {
    std::vector<double> wide(values.size());
    const Index missing = read(first, std::span(wide));
    std::ranges::transform(wide, values.begin(), [](double value) { return static_cast<T>(value); });
    return missing;
  }
  const Index count = field_size_ == 0 ? 0 : std::ssize(values) / field_size_;
  const Index row = leading_.empty() ? 1 : leading_.back().length;
  for (Index done = 0; done < count;) {
    const Index run = std::min(count - done, row - (first + done) % row);
    read_run(first + done, values.subspan(done * field_size_, run * field_size_));
    done += run;
  }
  Index missing = 0;
  for (Index field = 0; field < count; ++field)
    missing += coding.decode(values.subspan(field * field_size_, field_size_));
  return missing;
}

template Index FieldVariable::read(Index, std::span<float>) const;
template Index FieldVariable::read(Index, std::span<double>) const;

std::vector<double> FieldVariable::read(Index field) const {
  std::vector<double> values(field_size_);
  read(field, std::span(values));
  return values;
}

std::vector<std::string> names_of(const std::vector<FieldVariable>& variables) {
  std::vector<std::string> names;
  names.reserve(variables.size());
  for (const FieldVariable& variable : variables) names.push_back(variable.name());
  return names;
}

std::vector<FieldVariable> select_variables(const NetcdfFile& file, const std::vector<FieldVariable>& available,
                                            const std::vector<std::string>& names, const std::string& what) {
  if (available.empty()) file.refuse("it has no variable " + what);
  if (names.empty()) return available;
  std::vector<FieldVariable> chosen;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(available, name, &FieldVariable::name);
    if (found == available.end())
      file.refuse(joined({"it has no variable \"" + name + "\"", what + "; it has", joined(names_of(available))}, " "));
    if (std::ranges::count(chosen, name, &FieldVariable::name) == 0) chosen.push_back(*found);
  }
  return chosen;
}

}  // namespace tesseral::cli
