#include "files/netcdf_file.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <utility>

namespace tesseral::cli {
namespace {

using Name = std::array<char, NC_MAX_NAME + 1>;

double padded_to_word(double bytes) { return 4 * std::ceil(bytes / 4); }

}  // namespace

NetcdfFile::NetcdfFile(std::string path) : path_(std::move(path)) {
  // An absolute path also keeps netCDF from taking the name for a URL.
  std::error_code error;
  const std::filesystem::path absolute = std::filesystem::canonical(path_, error);
  if (error) refuse(error.message());
  if (!std::filesystem::is_regular_file(absolute)) refuse("it is not a regular file");
  const int status = nc_open(absolute.c_str(), NC_NOWRITE, &id_);
  if (status == NC_ENOTNC) refuse("it is not a NetCDF file");
  if (status != NC_NOERR && status != EACCES) refuse(std::string("it is truncated or damaged: ") + nc_strerror(status));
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

// netCDF reads zeros past the end of a classic file, without an error. So the header is added up here, as the format's
// specification lays it out, to find the offset at which each variable's data begins.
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
  double header = 3 * (4 + count) + attributes_size(NC_GLOBAL);
  int dimensions = 0;
  check(nc_inq_ndims(id_, &dimensions));
  for (int dimension = 0; dimension < dimensions; ++dimension) {
    Name name{};
    check(nc_inq_dimname(id_, dimension, name.data()));
    header += name_size(name.data()) + count;
  }
  std::ifstream bytes(path_, std::ios::binary);
  double needed = 0;
  double record_end = 0;
  double records = 0;
  std::vector<double> record_parts;
  for (const Variable& variable : variables_) {
    header += name_size(variable.name) + count * static_cast<double>(2 + variable.dimensions.size()) +
              attributes_size(variable.id) + 4;
    bytes.seekg(static_cast<std::streamoff>(header));
    double begin = 0;
    for (int i = 0; i < (format == NC_FORMAT_CLASSIC ? 4 : 8); ++i, ++header) begin = 256 * begin + bytes.get();
    double data = type_size(variable.type);
    for (const Dimension& dimension : variable.dimensions)
      data *= dimension.unlimited ? 1 : static_cast<double>(dimension.length);
    const bool has_records = !variable.dimensions.empty() && variable.dimensions[0].unlimited;
    double& end = has_records ? record_end : needed;
    end = std::max(end, begin + data);
    if (!has_records) continue;
    records = static_cast<double>(variable.dimensions[0].length);
    record_parts.push_back(data);
  }
  // The records of a single variable are not padded.
  double record = 0;
  for (const double part : record_parts) record += record_parts.size() == 1 ? part : padded_to_word(part);
  needed = std::max({needed, header, records > 0 ? record_end + (records - 1) * record : 0});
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
  if (nc_get_att_double(id_, owner, name, values.data()) == NC_NOERR) return values;
  const std::optional<double> spelled = real_number(text_attribute(owner, name));
  return spelled ? std::vector{*spelled} : std::vector<double>{};
}

nc_type NetcdfFile::attribute_type(int owner, const char* name) const {
  nc_type type = NC_NAT;
  return nc_inq_atttype(id_, owner, name, &type) == NC_NOERR ? type : NC_NAT;
}

std::vector<std::string> NetcdfFile::groups() const {
  int count = 0;
  check(nc_inq_grps(id_, &count, nullptr));
  std::vector<int> ids(count);
  check(nc_inq_grps(id_, &count, ids.data()));
  std::vector<std::string> names;
  for (const int group : ids) {
    Name name{};
    check(nc_inq_grpname(group, name.data()));
    names.emplace_back(name.data());
  }
  return names;
}

}  // namespace tesseral::cli
