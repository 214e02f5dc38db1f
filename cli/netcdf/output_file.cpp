#include "netcdf/output_file.hpp"

#include <cerrno>
#include <cstring>
#include <utility>

#include "tesseral/detail/dispatch.hpp"

namespace tesseral::cli {
namespace {

/// `put` is a call that takes an array of the values' type, or of pointers to strings.
int put_values(const Values& values, const std::function<int(const void*)>& put) {
  std::vector<const char*> strings;
  for (const std::string& text : values.strings()) strings.push_back(text.c_str());
  return put(values.type() == Values::Type::strings ? static_cast<const void*>(strings.data()) : values.data());
}

}  // namespace

OutputFile::OutputFile(const Options& options, const Source& source) : source_(source), file_(options.output, options) {
  check_netcdf_path(options.output, file_.temporary());
  errno = 0;
  check(nc_create(file_.temporary().c_str(), NC_NETCDF4 | NC_CLOBBER, &id_));
}

OutputFile::~OutputFile() {
  // HDF5 can crash when it closes a file that it has failed to write.
  if (id_ >= 0 && !has_failed_) nc_abort(id_);
}

void OutputFile::check(int status) {
  if (status == NC_NOERR) return;
  if (status == NC_ENAMEINUSE) source_.refuse("one of its names is needed for the output's own variables; rename it");
  if (status == NC_EBADNAME) source_.refuse("one of its names has characters that netCDF-4 does not allow; rename it");
  has_failed_ = true;
  // HDF5's own error does not say why.
  const bool has_cause = errno == ENOSPC || errno == EFBIG || errno == EDQUOT || errno == ENOMEM;
  file_.fail(has_cause ? std::strerror(errno) : nc_strerror(status));
}

void OutputFile::commit() {
  check(nc_sync(id_));
  check(nc_close(std::exchange(id_, -1)));
  file_.commit();
}

void OutputFile::put_attributes(int owner, const Attributes& attributes, nc_type owner_type) {
  for (const Attributes::Entry& entry : attributes) {
    // netCDF-4 keeps these for its own description of dimensions.
    static const std::set<std::string> reserved{"NAME", "CLASS", "DIMENSION_LIST", "REFERENCE_LIST"};
    const std::string written_name = (reserved.contains(entry.first) ? "original_" : "") + entry.first;
    const char* name = written_name.c_str();
    const Values& values = entry.second;
    const nc_type type = netcdf_type(values.type());
    if (entry.first != "_FillValue" || owner == NC_GLOBAL) {
      check(put_values(values,
                       [&](const void* data) { return nc_put_att(id_, owner, name, type, values.size(), data); }));
    } else if (values.size() == 1 && type == owner_type) {
      check(put_values(values, [&](const void* data) { return nc_put_att(id_, owner, name, type, 1, data); }));
    } else if (values.size() == 1 && values.is_numeric() && (owner_type == NC_FLOAT || owner_type == NC_DOUBLE)) {
      // netCDF-4 takes a fill value only in the type of its variable. One that does not fit there marks nothing.
      nc_put_att_double(id_, owner, name, owner_type, 1, values.numbers().data());
    }
  }
}

void OutputFile::describe(Attributes attributes, const std::string& step) {
  if (attributes.text("Conventions").find("CF-") == std::string::npos) attributes.set("Conventions", "CF-1.8");
  const std::string earlier = attributes.text("history");
  attributes.set("history",
                 "tesseral " + std::string(version()) + " " + step + (earlier.empty() ? "" : "\n" + earlier));
  put_attributes(NC_GLOBAL, attributes, NC_NAT);
}

std::vector<int> OutputFile::add_dimensions(const Variable& variable) {
  std::vector<int> dimensions;
  for (const Dimension& dimension : variable.dimensions) {
    int& id = dimensions.emplace_back();
    if (nc_inq_dimid(id_, dimension.name.c_str(), &id) == NC_NOERR) continue;
    check(nc_def_dim(id_, dimension.name.c_str(), dimension.unlimited ? NC_UNLIMITED : dimension.length, &id));
  }
  return dimensions;
}

int OutputFile::define(const Variable& variable, nc_type type) {
  const std::vector<int> dimensions = add_dimensions(variable);
  int id = 0;
  check(nc_def_var(id_, variable.name.c_str(), type, static_cast<int>(dimensions.size()), dimensions.data(), &id));
  return id;
}

void OutputFile::add(const std::vector<Companion>& companions) {
  // netCDF goes through all variables each time that it turns from defining to writing.
  std::vector<std::pair<int, Values>> defined;
  for (const Companion& companion : companions) {
    Values values = companion.read();
    const int id = define(companion, netcdf_type(values.type()));
    put_attributes(id, companion.attributes, netcdf_type(values.type()));
    defined.emplace_back(id, std::move(values));
  }
  for (std::size_t i = 0; i < companions.size(); ++i) {
    const std::vector<std::size_t> start(companions[i].dimensions.size());
    std::vector<std::size_t> count(start.size());
    std::ranges::transform(companions[i].dimensions, count.begin(), &Dimension::length);
    const auto put = [&](const void* data) {
      return nc_put_vara(id_, defined[i].first, start.data(), count.data(), data);
    };
    if (defined[i].second.size() > 0) check(put_values(defined[i].second, put));
  }
}

int OutputFile::add_fields(const Variable& variable, std::size_t field_rank, DType dtype, bool is_sparse) {
  const nc_type type = by_precision(dtype, NC_FLOAT, NC_DOUBLE);
  const int id = define(variable, type);
  if (!is_sparse) check(nc_def_var_fill(id_, id, NC_NOFILL, nullptr));
  // An unlimited dimension needs chunks. With a field or some of its rows in each, none has to wait in memory.
  if (is_sparse || std::ranges::any_of(variable.dimensions, &Dimension::unlimited)) {
    std::vector<std::size_t> chunk(variable.dimensions.size(), 1);
    std::size_t size = 1;
    for (std::size_t axis = chunk.size(); axis-- > chunk.size() - field_rank; size *= chunk[axis])
      chunk[axis] = std::min<std::size_t>(variable.dimensions[axis].length, (std::size_t{1} << 26) / size);
    check(nc_def_var_chunking(id_, id, NC_CHUNKED, chunk.data()));
    check(nc_set_var_chunk_cache(id_, id, 1, 1, 1));
  }
  put_attributes(id, variable.attributes, type);
  return id;
}

void OutputFile::write_field(int variable, const Position& position, const ConstView& values) {
  const auto lock = lock_netcdf();
  errno = 0;
  int rank = 0;
  check(nc_inq_varndims(id_, variable, &rank));
  std::vector<int> dimensions(rank);
  check(nc_inq_vardimid(id_, variable, dimensions.data()));
  std::vector<std::size_t> start(rank);
  std::vector<std::size_t> count(rank, 1);
  std::ranges::copy(position, start.begin());
  for (auto axis = std::ssize(position); axis < rank; ++axis) check(nc_inq_dimlen(id_, dimensions[axis], &count[axis]));
  check(nc_put_vara(id_, variable, start.data(), count.data(), values.data()));
  file_.start_saving(values.shape().elements() * size_of(values.dtype()));
}

}  // namespace tesseral::cli
