#include "files/output_file.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <sstream>
#include <utility>

#include "tesseral/detail/dispatch.hpp"

namespace tesseral::cli {

OutputFile::OutputFile(const std::string& path, const NetcdfFile& source, const std::vector<std::string>& dropped,
                       const std::string& step)
    : source_(source), file_(path, source.path()) {
  errno = 0;
  check(nc_create(file_.temporary().c_str(), NC_NETCDF4 | NC_CLOBBER, &id_));
  copy_attributes(NC_GLOBAL, NC_GLOBAL, dropped);
  const std::string earlier = source.text_attribute(NC_GLOBAL, "history");
  const std::string conventions = source.text_attribute(NC_GLOBAL, "Conventions");
  set_attributes(NC_GLOBAL, {{"Conventions", conventions.find("CF-") == std::string::npos ? "CF-1.8" : conventions},
                             {"history", std::string("tesseral ") + version() + " " + step +
                                             (earlier.empty() ? "" : "\n" + earlier)}});
}

OutputFile::~OutputFile() {
  // HDF5 can crash when it closes a file that it has failed to write.
  if (id_ >= 0 && !has_failed_) nc_abort(id_);
}

void OutputFile::check(int status) {
  if (status == NC_NOERR) return;
  if (status == NC_ENAMEINUSE) source_.refuse("one of its names is needed for the output's own variables; rename it");
  has_failed_ = true;
  // HDF5's own error does not say why.
  const bool lacks_space = errno == ENOSPC || errno == EFBIG || errno == EDQUOT;
  file_.fail(lacks_space ? std::strerror(errno) : nc_strerror(status));
}

void OutputFile::commit() {
  check(nc_sync(id_));
  check(nc_close(std::exchange(id_, -1)));
  file_.commit();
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
    const bool is_storage = name.starts_with('_') && name != "_FillValue" && name != "_Unsigned" && name != "_Encoding";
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
  double claimed = 1;
  for (const Dimension& dimension : variable.dimensions) claimed *= static_cast<double>(dimension.length);
  if (claimed > 0x1p26)
    source_.refuse(variable.name + formatted(" has %.3g values, which is past the limit for a coordinate", claimed));
  const auto elements = static_cast<std::size_t>(claimed);
  for (const Dimension& dimension : variable.dimensions) {
    dimensions.push_back(copy_dimension(dimension));
    count.push_back(dimension.length);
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

/// They carry over unless they belong to the space that the field leaves.
std::string OutputFile::copy_auxiliary_coordinates(const FieldVariable& like) {
  const Variable& variable = like.variable();
  const auto in_field = [&](const Dimension& dimension) {
    return std::ranges::count(variable.dimensions, dimension.id, &Dimension::id) >
           std::ranges::count(like.leading(), dimension.id, &Dimension::id);
  };
  std::vector<std::string> kept;
  std::istringstream listed(source_.text_attribute(variable.id, "coordinates"));
  for (std::string name; listed >> name;) {
    const Variable* coordinate = source_.find(name);
    if (coordinate == nullptr || std::ranges::any_of(coordinate->dimensions, in_field)) continue;
    copy_variable(*coordinate);
    kept.push_back(name);
  }
  return joined(kept, " ");
}

/// An unlimited dimension needs chunks. With a field or some of its rows in each, none has to wait in memory.
void OutputFile::store_by_field(int variable, const std::vector<int>& dimensions, const FieldVariable& like) {
  check(nc_def_var_fill(id_, variable, NC_NOFILL, nullptr));
  if (std::ranges::none_of(like.leading(), &Dimension::unlimited)) return;
  std::vector<std::size_t> chunk(dimensions.size(), 1);
  std::size_t size = 1;
  for (std::size_t axis = chunk.size(); axis-- > like.leading().size(); size *= chunk[axis]) {
    check(nc_inq_dimlen(id_, dimensions[axis], &chunk[axis]));
    chunk[axis] = std::min(chunk[axis], (std::size_t{1} << 26) / size);
  }
  check(nc_def_var_chunking(id_, variable, NC_CHUNKED, chunk.data()));
  check(nc_set_var_chunk_cache(id_, variable, 1, 1, 1));
}

int OutputFile::add_fields(const std::string& name, const FieldVariable& like, const std::vector<int>& field_dimensions,
                           DType dtype, const Json& attributes) {
  std::vector<int> dimensions;
  for (const Dimension& dimension : like.leading()) dimensions.push_back(copy_dimension(dimension));
  dimensions.insert(dimensions.end(), field_dimensions.begin(), field_dimensions.end());
  const std::string coordinates = copy_auxiliary_coordinates(like);

  int id = 0;
  check(nc_def_var(id_, name.c_str(), by_precision(dtype, NC_FLOAT, NC_DOUBLE), static_cast<int>(dimensions.size()),
                   dimensions.data(), &id));
  store_by_field(id, dimensions, like);
  // These describe the stored numbers or the old grid, and would make readers change the new values.
  if (attributes.is_null()) {
    copy_attributes(like.variable().id, id,
                    {"_FillValue", "_Unsigned", "missing_value", "scale_factor", "add_offset", "valid_range",
                     "valid_min", "valid_max", "actual_range", "unpacked_valid_range", "coordinates", "grid_mapping",
                     "cell_measures", "CDI_grid_type", "CDI_grid_num_LPE", "grid_type"});
  }
  set_attributes(id, attributes);
  if (!coordinates.empty()) set_attributes(id, {{"coordinates", coordinates}});
  return id;
}

void OutputFile::copy_companions() {
  const std::map<int, int> known = dimensions_;
  const auto is_known = [&](const Dimension& dimension) { return known.contains(dimension.id); };
  for (const Variable& variable : source_.variables()) {
    const bool is_mapping = source_.attribute_type(variable.id, "grid_mapping_name") != NC_NAT;
    if (!is_mapping && std::ranges::all_of(variable.dimensions, is_known)) copy_variable(variable);
  }
}

void OutputFile::write_field(int variable, const FieldVariable& like, Index field, const void* values) {
  int rank = 0;
  check(nc_inq_varndims(id_, variable, &rank));
  std::vector<int> dimensions(rank);
  check(nc_inq_vardimid(id_, variable, dimensions.data()));
  std::vector<std::size_t> start(rank);
  std::vector<std::size_t> count(rank, 1);
  std::ranges::copy(like.position(field), start.begin());
  for (auto axis = std::ssize(like.leading()); axis < rank; ++axis)
    check(nc_inq_dimlen(id_, dimensions[axis], &count[axis]));
  check(nc_put_vara(id_, variable, start.data(), count.data(), values));
}

}  // namespace tesseral::cli
