#include "netcdf/classic_size.hpp"

#include <cmath>
#include <filesystem>
#include <fstream>

namespace tesseral::cli {
namespace {

double padded_to_word(double bytes) { return 4 * std::ceil(bytes / 4); }

}  // namespace

// The header is added up, as the format's specification lays it out, to find where each variable's data begins.
void check_classic_size(NetcdfFile& file, const std::string& path) {
  const int id = file.id();
  int format = 0;
  file.check(nc_inq_format(id, &format));
  if (format == NC_FORMAT_NETCDF4 || format == NC_FORMAT_NETCDF4_CLASSIC) return;
  const double count = format == NC_FORMAT_CDF5 ? 8 : 4;
  const auto name_size = [&](const std::string& name) {
    return count + padded_to_word(static_cast<double>(name.size()));
  };
  const auto type_size = [&](nc_type type) {
    std::size_t size = 0;
    file.check(nc_inq_type(id, type, nullptr, &size));
    return static_cast<double>(size);
  };
  const auto attributes_size = [&](int owner) {
    double size = 4 + count;
    int attributes = 0;
    file.check(nc_inq_varnatts(id, owner, &attributes));
    for (int attribute = 0; attribute < attributes; ++attribute) {
      NetcdfName name{};
      file.check(nc_inq_attname(id, owner, attribute, name.data()));
      nc_type type = NC_NAT;
      std::size_t length = 0;
      file.check(nc_inq_att(id, owner, name.data(), &type, &length));
      size += name_size(name.data()) + 4 + count + padded_to_word(static_cast<double>(length) * type_size(type));
    }
    return size;
  };
  double header = 3 * (4 + count) + attributes_size(NC_GLOBAL);
  int dimensions = 0;
  file.check(nc_inq_ndims(id, &dimensions));
  for (int dimension = 0; dimension < dimensions; ++dimension) {
    NetcdfName name{};
    file.check(nc_inq_dimname(id, dimension, name.data()));
    header += name_size(name.data()) + count;
  }
  std::ifstream bytes(path, std::ios::binary);
  double needed = 0;
  double record_end = 0;
  double records = 0;
  std::vector<double> record_parts;
  for (const StoredVariable& variable : file.variables()) {
    NetcdfName stored_name{};
    file.check(nc_inq_varname(id, variable.id, stored_name.data()));
    header += name_size(stored_name.data()) + count * static_cast<double>(2 + variable.dimensions.size()) +
              attributes_size(variable.id) + 4;
    bytes.seekg(static_cast<std::streamoff>(header));
    double begin = 0;
    for (int i = 0; i < (format == NC_FORMAT_CLASSIC ? 4 : 8); ++i, ++header) begin = 256 * begin + bytes.get();
    double data = static_cast<double>(Values::width(variable.type.value()));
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
  const auto size = static_cast<double>(std::filesystem::file_size(path));
  if (size < needed)
    file.refuse(formatted("it is truncated: it has %.0f bytes, and its header describes %.0f", size, needed));
}

}  // namespace tesseral::cli
