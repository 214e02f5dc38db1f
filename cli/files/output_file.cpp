#include "files/output_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <sstream>
#include <utility>

namespace tesseral::cli {

namespace fs = std::filesystem;

OutputFile::OutputFile(const std::string& path, const NetcdfFile& source, const std::vector<std::string>& dropped)
    : source_(source) {
  // Through a symbolic link, the file that it points to is replaced.
  std::error_code error;
  path_ = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) throw InputError(path + ": " + error.message());
  if (fs::equivalent(path_, source.path(), error)) throw InputError(path + " is the input; write to another file");
  if (fs::exists(path_) && !fs::is_regular_file(path_)) throw InputError(path + " exists and is not a regular file");
  if (!fs::is_directory(path_.parent_path())) throw InputError(path + ": its folder does not exist");
  const fs::path temporary = path_.parent_path() / formatted(".tesseral-%08x.partial", std::random_device()());
  const int status = nc_create(temporary.c_str(), NC_NETCDF4 | NC_NOCLOBBER, &id_);
  if (status != NC_NOERR) throw InputError(path + ": " + nc_strerror(status));
  temporary_ = temporary;
  try {
    copy_attributes(NC_GLOBAL, NC_GLOBAL, dropped);
  } catch (...) {
    discard();
    throw;
  }
}

OutputFile::~OutputFile() { discard(); }

void OutputFile::discard() noexcept {
  if (id_ >= 0) nc_abort(std::exchange(id_, -1));
  std::error_code ignored;
  if (!temporary_.empty()) fs::remove(temporary_, ignored);
}

void OutputFile::check(int status) const {
  if (status == NC_ENAMEINUSE) source_.refuse("one of its names is needed for the output's own coordinates; rename it");
  if (status != NC_NOERR) throw std::runtime_error("cannot write " + path_.string() + ": " + nc_strerror(status));
}

void OutputFile::commit() {
  check(nc_close(std::exchange(id_, -1)));
  // The data must be on the disk before the name moves, or a crash could leave neither file.
  const int descriptor = open(temporary_.c_str(), O_RDONLY | O_CLOEXEC);
  const int failure = descriptor < 0 || fsync(descriptor) != 0 ? errno : 0;
  if (descriptor >= 0) close(descriptor);
  check(failure);
  if (fs::exists(path_)) fs::permissions(temporary_, fs::status(path_).permissions());
  fs::rename(temporary_, path_);
  temporary_.clear();
}

void OutputFile::set_attributes(int owner, const Json& attributes) {
  for (const auto& item : attributes.items()) {
    const char* name = item.key().c_str();
    if (item.value().is_string()) {
      const std::string text = item.value();
      check(nc_put_att_text(id_, owner, name, text.size(), text.data()));
    } else {
      const double number = item.value();
      check(nc_put_att_double(id_, owner, name, item.value().is_number_integer() ? NC_INT : NC_DOUBLE, 1, &number));
    }
  }
}

void OutputFile::copy_attributes(int from, int to, const std::vector<std::string>& dropped) {
  for (const std::string& name : source_.attribute_names(from)) {
    nc_type type = NC_NAT;
    source_.check(nc_inq_atttype(source_.id(), from, name.c_str(), &type));
    // Names with a leading underscore describe the source's storage, and user-defined types do not exist here.
    const bool is_storage = name.starts_with('_') && name != "_FillValue";
    if (is_storage || type > NC_STRING || std::ranges::count(dropped, name) > 0) continue;
    const int status = nc_copy_att(source_.id(), from, name.c_str(), id_, to);
    // Old files have fill values of another type than their variable, which netCDF-4 does not take.
    if (name != "_FillValue") check(status);
  }
}

int OutputFile::add_coordinate(const std::string& name, nc_type type, const std::vector<double>& values,
                               const Json& attributes) {
  int dimension = 0;
  int variable = 0;
  check(nc_def_dim(id_, name.c_str(), values.size(), &dimension));
  check(nc_def_var(id_, name.c_str(), type, 1, &dimension, &variable));
  set_attributes(variable, attributes);
  check(nc_put_var_double(id_, variable, values.data()));
  return dimension;
}

int OutputFile::copy_dimension(const Dimension& dimension) {
  if (const auto known = dimensions_.find(dimension.id); known != dimensions_.end()) return known->second;
  int id = 0;
  check(nc_def_dim(id_, dimension.name.c_str(), dimension.unlimited ? NC_UNLIMITED : dimension.length, &id));
  dimensions_[dimension.id] = id;
  const Variable* coordinate = source_.find(dimension.name);
  if (coordinate != nullptr && !coordinate->dimensions.empty() && coordinate->dimensions[0].id == dimension.id)
    copy_variable(*coordinate);
  return id;
}

void OutputFile::copy_variable(const Variable& variable) {
  std::vector<int> dimensions;
  std::vector<std::size_t> count;
  std::size_t elements = 1;
  for (const Dimension& dimension : variable.dimensions) {
    dimensions.push_back(copy_dimension(dimension));
    count.push_back(dimension.length);
    elements *= count.back();
  }
  int id = 0;
  if (variable.type > NC_STRING || nc_inq_varid(id_, variable.name.c_str(), &id) == NC_NOERR) return;
  check(nc_def_var(id_, variable.name.c_str(), variable.type, static_cast<int>(dimensions.size()), dimensions.data(),
                   &id));
  copy_attributes(variable.id, id, {});
  if (elements > 0) {
    // Eight bytes hold a value of any built-in type, or the pointer to a string.
    std::vector<char*> values(elements);
    const std::vector<std::size_t> start(count.size());
    source_.check(nc_get_var(source_.id(), variable.id, static_cast<void*>(values.data())));
    const int status = nc_put_vara(id_, id, start.data(), count.data(), static_cast<const void*>(values.data()));
    if (variable.type == NC_STRING) nc_free_string(elements, values.data());
    check(status);
  }
  for (const char* link : {"bounds", "climatology"}) {
    if (const Variable* bounds = source_.find(source_.text_attribute(variable.id, link))) copy_variable(*bounds);
  }
}

int OutputFile::add_fields(const FieldVariable& like, const std::vector<int>& field_dimensions, DType dtype) {
  const Variable& variable = like.variable();
  std::vector<int> dimensions;
  for (const Dimension& dimension : like.leading()) dimensions.push_back(copy_dimension(dimension));
  dimensions.insert(dimensions.end(), field_dimensions.begin(), field_dimensions.end());

  // Auxiliary coordinates carry over unless they belong to the space that the field leaves.
  std::string kept;
  std::istringstream listed(source_.text_attribute(variable.id, "coordinates"));
  for (std::string name; listed >> name;) {
    const Variable* coordinate = source_.find(name);
    const auto in_field = [&](const Dimension& dimension) {
      return std::ranges::count(variable.dimensions, dimension.id, &Dimension::id) >
             std::ranges::count(like.leading(), dimension.id, &Dimension::id);
    };
    if (coordinate == nullptr || std::ranges::any_of(coordinate->dimensions, in_field)) continue;
    copy_variable(*coordinate);
    kept += (kept.empty() ? "" : " ") + name;
  }

  int id = 0;
  check(nc_def_var(id_, variable.name.c_str(), dtype == DType::f32 ? NC_FLOAT : NC_DOUBLE,
                   static_cast<int>(dimensions.size()), dimensions.data(), &id));
  // These describe the stored numbers or the old grid, and would make readers change the new values.
  copy_attributes(variable.id, id,
                  {"_FillValue", "missing_value", "scale_factor", "add_offset", "valid_range", "valid_min", "valid_max",
                   "actual_range", "unpacked_valid_range", "coordinates", "grid_mapping", "cell_measures",
                   "CDI_grid_type", "CDI_grid_num_LPE", "grid_type"});
  if (!kept.empty()) set_attributes(id, {{"coordinates", kept}});
  return id;
}

void OutputFile::write_field(int variable, const FieldVariable& like, Index field, const void* values) {
  int rank = 0;
  check(nc_inq_varndims(id_, variable, &rank));
  std::vector<int> dimensions(rank);
  check(nc_inq_vardimid(id_, variable, dimensions.data()));
  std::vector<std::size_t> start(rank);
  std::vector<std::size_t> count(rank, 1);
  for (int axis = rank - 1; axis >= 0; --axis) {
    if (axis >= std::ssize(like.leading())) {
      check(nc_inq_dimlen(id_, dimensions[axis], &count[axis]));
    } else {
      start[axis] = field % like.leading()[axis].length;
      field /= like.leading()[axis].length;
    }
  }
  check(nc_put_vara(id_, variable, start.data(), count.data(), values));
}

}  // namespace tesseral::cli
