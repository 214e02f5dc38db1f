#include "files/netcdf_file.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <utility>

namespace tesseral::cli {
namespace {

using Name = std::array<char, NC_MAX_NAME + 1>;

double padded_to_word(double bytes) { return 4 * std::ceil(bytes / 4); }

/// What netCDF stores where nothing was written. Bytes have no such value, by its conventions.
std::vector<double> default_fill(nc_type type) {
  switch (type) {
    case NC_SHORT:
      return {NC_FILL_SHORT};
    case NC_USHORT:
      return {NC_FILL_USHORT};
    case NC_INT:
      return {NC_FILL_INT};
    case NC_UINT:
      return {NC_FILL_UINT};
    case NC_INT64:
      return {static_cast<double>(NC_FILL_INT64)};
    case NC_UINT64:
      return {static_cast<double>(NC_FILL_UINT64)};
    case NC_FLOAT:
    case NC_DOUBLE:
      return {NC_FILL_DOUBLE};
    default:
      return {};
  }
}

}  // namespace

NetcdfFile::NetcdfFile(std::string path) : path_(std::move(path)) {
  // An absolute path also keeps netCDF from taking the name for a URL.
  std::error_code error;
  const std::filesystem::path absolute = std::filesystem::canonical(path_, error);
  if (error) refuse(error.message());
  if (!std::filesystem::is_regular_file(absolute)) refuse("it is not a regular file");
  const int status = nc_open(absolute.c_str(), NC_NOWRITE, &id_);
  if (status == NC_ENOTNC) refuse("it is not a NetCDF file");
  if (status == NC_EHDFERR) refuse("it is truncated or damaged");
  check(status);
  try {
    list_variables();
    check_classic_size();
  } catch (...) {
    nc_close(id_);
    throw;
  }
}

NetcdfFile::~NetcdfFile() { nc_close(id_); }

void NetcdfFile::refuse(const std::string& cause) const { throw InputError(path_ + ": " + cause); }

void NetcdfFile::check(int status) const {
  if (status != NC_NOERR) refuse(nc_strerror(status));
}

void NetcdfFile::list_variables() {
  int count = 0;
  check(nc_inq_unlimdims(id_, &count, nullptr));
  std::vector<int> unlimited(count);
  check(nc_inq_unlimdims(id_, &count, unlimited.data()));
  check(nc_inq_nvars(id_, &count));
  for (int id = 0; id < count; ++id) {
    Name name{};
    nc_type type = NC_NAT;
    int rank = 0;
    check(nc_inq_var(id_, id, name.data(), &type, &rank, nullptr, nullptr));
    Variable variable{id, name.data(), type, {}};
    std::vector<int> dimensions(rank);
    check(nc_inq_vardimid(id_, id, dimensions.data()));
    for (const int dimension : dimensions) {
      std::size_t length = 0;
      check(nc_inq_dim(id_, dimension, name.data(), &length));
      variable.dimensions.push_back(
          {dimension, name.data(), static_cast<Index>(length), std::ranges::count(unlimited, dimension) > 0});
    }
    variables_.push_back(variable);
  }
}

// netCDF reads zeros past the end of a classic file, without an error. So the header and the data are added up here,
// as the format's specification lays them out. A writer may leave gaps, which makes this a lower bound.
void NetcdfFile::check_classic_size() const {
  int format = 0;
  check(nc_inq_format(id_, &format));
  if (format == NC_FORMAT_NETCDF4 || format == NC_FORMAT_NETCDF4_CLASSIC) return;
  const double count = format == NC_FORMAT_CDF5 ? 8 : 4;
  const auto name_size = [&](const std::string& name) {
    return count + padded_to_word(static_cast<double>(name.size()));
  };
  const auto type_size = [&](nc_type type) {
    std::size_t size = 0;
    check(nc_inq_type(id_, type, nullptr, &size));
    return static_cast<double>(size);
  };
  const auto attributes_size = [&](int owner) {
    double size = 4 + count;
    for (const std::string& name : attribute_names(owner)) {
      nc_type type = NC_NAT;
      std::size_t length = 0;
      check(nc_inq_att(id_, owner, name.c_str(), &type, &length));
      size += name_size(name) + 4 + count + padded_to_word(static_cast<double>(length) * type_size(type));
    }
    return size;
  };
  double needed = 3 * (4 + count) + attributes_size(NC_GLOBAL);
  int dimensions = 0;
  check(nc_inq_ndims(id_, &dimensions));
  for (int dimension = 0; dimension < dimensions; ++dimension) {
    Name name{};
    check(nc_inq_dimname(id_, dimension, name.data()));
    needed += name_size(name.data()) + count;
  }
  for (const Variable& variable : variables_) {
    double data = type_size(variable.type);
    for (const Dimension& dimension : variable.dimensions) data *= static_cast<double>(dimension.length);
    needed += name_size(variable.name) + count * static_cast<double>(2 + variable.dimensions.size()) +
              attributes_size(variable.id) + 4 + (format == NC_FORMAT_CLASSIC ? 4 : 8) + data;
  }
  const auto size = static_cast<double>(std::filesystem::file_size(path_));
  if (size < needed)
    refuse(formatted("it is truncated: it has %.0f bytes, and its header describes %.0f", size, needed));
}

const Variable* NetcdfFile::find(const std::string& name) const {
  const auto found = std::ranges::find(variables_, name, &Variable::name);
  return found == variables_.end() ? nullptr : &*found;
}

std::vector<std::string> NetcdfFile::attribute_names(int owner) const {
  int count = 0;
  check(nc_inq_varnatts(id_, owner, &count));
  std::vector<std::string> names;
  for (int i = 0; i < count; ++i) {
    Name name{};
    check(nc_inq_attname(id_, owner, i, name.data()));
    names.emplace_back(name.data());
  }
  return names;
}

std::string NetcdfFile::text_attribute(int owner, const char* name) const {
  nc_type type = NC_NAT;
  std::size_t length = 0;
  if (nc_inq_att(id_, owner, name, &type, &length) != NC_NOERR) return {};
  std::string value;
  if (type == NC_CHAR) {
    value.resize(length);
    check(nc_get_att_text(id_, owner, name, value.data()));
  } else if (type == NC_STRING && length == 1) {
    char* stored = nullptr;
    check(nc_get_att_string(id_, owner, name, &stored));
    if (stored != nullptr) value = stored;
    nc_free_string(1, &stored);
  }
  return value.substr(0, value.find('\0'));
}

std::vector<double> NetcdfFile::number_attribute(int owner, const char* name) const {
  std::size_t length = 0;
  if (nc_inq_attlen(id_, owner, name, &length) != NC_NOERR) return {};
  std::vector<double> values(length);
  if (nc_get_att_double(id_, owner, name, values.data()) != NC_NOERR) values.clear();
  return values;
}

FieldVariable::FieldVariable(const NetcdfFile& file, const Variable& variable, std::vector<int> field_axes)
    : file_(&file), variable_(&variable), field_axes_(std::move(field_axes)) {
  for (int axis = 0; axis < std::ssize(variable.dimensions); ++axis) {
    if (std::ranges::count(field_axes_, axis) > 0) continue;
    leading_.push_back(variable.dimensions[axis]);
    fields_ = Shape{fields_, leading_.back().length}.elements();
  }
}

std::vector<double> FieldVariable::read(Index field) const {
  const std::vector<Dimension>& dimensions = variable_->dimensions;
  std::vector<std::size_t> start(dimensions.size());
  std::vector<std::size_t> count(dimensions.size(), 1);
  std::vector<Index> stored_strides(dimensions.size());
  Index size = 1;
  Index rest = field;
  for (int axis = static_cast<int>(dimensions.size()) - 1; axis >= 0; --axis) {
    if (std::ranges::count(field_axes_, axis) > 0) {
      count[axis] = dimensions[axis].length;
      stored_strides[axis] = std::exchange(size, size * dimensions[axis].length);
    } else {
      start[axis] = rest % dimensions[axis].length;
      rest /= dimensions[axis].length;
    }
  }
  std::vector<double> stored(size);
  file_->check(nc_get_vara_double(file_->id(), variable_->id, start.data(), count.data(), stored.data()));
  unpack(stored, field);
  if (std::ranges::is_sorted(field_axes_)) return stored;

  Shape shape;
  Shape strides;
  for (const int axis : field_axes_) {
    shape.push_back(dimensions[axis].length);
    strides.push_back(stored_strides[axis]);
  }
  std::vector<double> ordered(size);
  copy(ConstView(stored.data(), shape, strides), View(ordered.data(), shape));
  return ordered;
}

void FieldVariable::unpack(std::vector<double>& values, Index field) const {
  const auto attribute = [this](const char* name) { return file_->number_attribute(variable_->id, name); };
  std::vector<double> markers = attribute("_FillValue");
  if (markers.empty()) markers = default_fill(variable_->type);
  for (const double marker : attribute("missing_value")) {
    // A float variable may declare it in double precision.
    markers.push_back(variable_->type == NC_FLOAT ? static_cast<float>(marker) : marker);
  }
  const auto missing = std::ranges::count_if(
      values, [&](double value) { return !std::isfinite(value) || std::ranges::count(markers, value) > 0; });
  if (missing > 0) {
    file_->refuse(variable_->name + " has " + std::to_string(missing) + " missing or non-finite values in field " +
                  std::to_string(field + 1) + " of " + std::to_string(fields_) +
                  "; a transform needs a value at every point");
  }
  const bool is_signed_integer = variable_->type == NC_BYTE || variable_->type == NC_SHORT || variable_->type == NC_INT;
  if (is_signed_integer && file_->text_attribute(variable_->id, "_Unsigned") == "true") {
    const double range = variable_->type == NC_BYTE ? 0x1p8 : (variable_->type == NC_SHORT ? 0x1p16 : 0x1p32);
    for (double& value : values) value += value < 0 ? range : 0;
  }
  const std::vector<double> scale = attribute("scale_factor");
  const std::vector<double> offset = attribute("add_offset");
  if (scale.empty() && offset.empty()) return;
  for (double& value : values) value = value * (scale.empty() ? 1 : scale[0]) + (offset.empty() ? 0 : offset[0]);
}

std::vector<std::string> names_of(const std::vector<FieldVariable>& variables) {
  std::vector<std::string> names;
  names.reserve(variables.size());
  for (const FieldVariable& variable : variables) names.push_back(variable.variable().name);
  return names;
}

std::vector<FieldVariable> select_variables(const NetcdfFile& file, const std::vector<FieldVariable>& available,
                                            const std::vector<std::string>& names, const std::string& what) {
  if (available.empty()) file.refuse("it has no variable " + what);
  if (names.empty()) return available;
  const std::vector<std::string> known = names_of(available);
  const auto unknown =
      std::ranges::find_if(names, [&](const std::string& name) { return std::ranges::count(known, name) == 0; });
  if (unknown != names.end()) {
    std::string list;
    for (const std::string& name : known) list += (list.empty() ? "" : ", ") + name;
    file.refuse("it has no variable \"" + *unknown + "\" " + what + "; it has " + list);
  }
  std::vector<FieldVariable> chosen;
  std::ranges::copy_if(available, std::back_inserter(chosen),
                       [&](const FieldVariable& one) { return std::ranges::count(names, one.variable().name) > 0; });
  return chosen;
}

}  // namespace tesseral::cli
