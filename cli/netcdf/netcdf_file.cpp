#include "netcdf/netcdf_file.hpp"

#include <dlfcn.h>
#include <netcdf_filter.h>

#include <cerrno>
#include <filesystem>
#include <utility>

#include "netcdf/classic_size.hpp"

namespace tesseral::cli {
namespace {

/// In the order of Values::Type.
constexpr std::array<nc_type, 12> netcdf_types{NC_BYTE,  NC_UBYTE,  NC_SHORT, NC_USHORT, NC_INT,  NC_UINT,
                                               NC_INT64, NC_UINT64, NC_FLOAT, NC_DOUBLE, NC_CHAR, NC_STRING};

/// A slice of a vector may draw on twice files_in_a_slice.
constexpr std::size_t max_open_files = 2 * files_in_a_slice;

/// The latest use is last.
std::vector<NetcdfFile*>& open_files() {
  static std::vector<NetcdfFile*> files;
  return files;
}

Values::Type type_of(nc_type type) {
  return static_cast<Values::Type>(std::ranges::find(netcdf_types, type) - netcdf_types.begin());
}

/// `get` is a call that fills an array of the type, or with pointers to strings.
Values values_from(nc_type type, std::size_t count, const std::function<void(void*)>& get) {
  Values values(type_of(type), count);
  if (count == 0) return values;
  std::vector<char*> strings(values.strings().size());
  get(type == NC_STRING ? static_cast<void*>(strings.data()) : values.data());
  std::ranges::transform(strings, values.strings().begin(),
                         [](const char* text) { return text == nullptr ? "" : text; });
  nc_free_string(strings.size(), strings.data());
  return values;
}

/// HDF5's errors do not say why, and `errno` does.
void check_memory(int status) {
  if (status == NC_ENOMEM || (status != NC_NOERR && errno == ENOMEM)) throw std::bad_alloc();
}

}  // namespace

nc_type netcdf_type(Values::Type type) { return netcdf_types.at(static_cast<std::size_t>(type)); }

void check_netcdf_path(const std::string& shown, const std::string& absolute) {
  if (absolute.find('\\') != std::string::npos)
    throw FileError(shown, "its path has a backslash, which netCDF takes for a slash; use another name or folder");
}

std::unique_lock<std::mutex> lock_netcdf() {
  static std::mutex mutex;
  std::unique_lock lock(mutex);
  // HDF5 prints the errors that netCDF expects and handles, in each thread but the one that started netCDF.
  thread_local bool is_quiet = false;
  if (void* set_handler = std::exchange(is_quiet, true) ? nullptr : dlsym(RTLD_DEFAULT, "H5Eset_auto2"))
    reinterpret_cast<int (*)(std::int64_t, void*, void*)>(set_handler)(0, nullptr, nullptr);
  return lock;
}

NetcdfFile::NetcdfFile(std::string path) : ArrayFile(std::move(path)) {
  id();
  try {
    list_contents();
    check_classic_size(*this, this->path());
  } catch (...) {
    close();
    throw;
  }
}

int NetcdfFile::id() {
  std::vector<NetcdfFile*>& files = open_files();
  if (std::erase(files, this) == 0) {
    if (files.size() == max_open_files) files.front()->close();
    // An absolute path also keeps netCDF from taking the name for a URL.
    std::error_code error;
    const std::string absolute = std::filesystem::canonical(path(), error);
    if (error) refuse(error.message());
    check_netcdf_path(path(), absolute);
    errno = 0;
    const int status = nc_open(absolute.c_str(), NC_NOWRITE, &id_);
    check_memory(status);
    if (status == NC_ENOTNC) refuse("it is not a NetCDF file or a GRIB file");
    if (status == NC_EHDFERR && errno == EAGAIN) refuse("it is locked by a program that is writing to it");
    if (status == EACCES || status == EMFILE || status == ENFILE || status == NC_ENOTBUILT) check(status);
    if (status != NC_NOERR) refuse(std::string("it is truncated or damaged: ") + nc_strerror(status));
  }
  files.push_back(this);
  return id_;
}

void NetcdfFile::close() {
  if (std::erase(open_files(), this) > 0) nc_close(id_);
  cached_.clear();
}

void NetcdfFile::check(int status) const {
  if (status == NC_ENOMEM) throw std::bad_alloc();
  if (status != NC_NOERR) refuse(nc_strerror(status));
}

std::string NetcdfFile::missing_filter(const StoredVariable& variable) {
  std::size_t count = 0;
  if (nc_inq_var_filter_ids(id(), variable.id, &count, nullptr) != NC_NOERR) return {};
  std::vector<unsigned> filters(count);
  check(nc_inq_var_filter_ids(id(), variable.id, &count, filters.data()));
  for (const unsigned filter : filters) {
    if (nc_inq_filter_avail(id(), filter) != NC_NOERR) return "HDF5's filter " + std::to_string(filter);
  }
  return {};
}

void NetcdfFile::check_read(int status, const StoredVariable& variable) {
  if (status == NC_NOERR) return;
  check_memory(status);
  if (const std::string filter = missing_filter(variable); !filter.empty() || status == NC_ENOFILTER) {
    refuse(variable.name + " is compressed with " + (filter.empty() ? "a filter" : filter) +
           ", which is not installed; HDF5_PLUGIN_PATH names the folder of such plugins");
  }
  if (status == EIO || errno == EIO) refuse(variable.name + " cannot be read: " + nc_strerror(EIO));
  refuse(variable.name + " is truncated or damaged: " + nc_strerror(status));
}

Values NetcdfFile::read_all(const StoredVariable& variable) {
  const auto lock = lock_netcdf();
  return values_from(netcdf_type(variable.type.value()), static_cast<std::size_t>(variable.elements()),
                     [&](void* values) {
                       const int file = id();
                       errno = 0;
                       check_read(nc_get_var(file, variable.id, values), variable);
                     });
}

void NetcdfFile::set_chunk_cache(const StoredVariable& variable, double bytes) {
  errno = 0;
  check_read(nc_set_var_chunk_cache(id_, variable.id, static_cast<std::size_t>(bytes), 20011, 0), variable);
}

void NetcdfFile::read_box(const StoredVariable& variable, const Box& box, const View& numbers, double cache_bytes) {
  const auto lock = lock_netcdf();
  const int file = id();
  if (!chunk_shapes_[variable.id].empty() && cached_.insert(variable.id).second) set_chunk_cache(variable, cache_bytes);
  errno = 0;
  check_read(numbers.dtype() == DType::f32
                 ? nc_get_vara_float(file, variable.id, box.start.data(), box.count.data(), numbers.data<float>())
                 : nc_get_vara_double(file, variable.id, box.start.data(), box.count.data(), numbers.data<double>()),
             variable);
}

void NetcdfFile::drop_chunks(const StoredVariable& variable) {
  const auto lock = lock_netcdf();
  if (cached_.erase(variable.id) > 0) set_chunk_cache(variable, 0);
}

Attributes NetcdfFile::read_attributes(int owner) const {
  int count = 0;
  check(nc_inq_varnatts(id_, owner, &count));
  Attributes attributes;
  for (int i = 0; i < count; ++i) {
    NetcdfName letters{};
    check(nc_inq_attname(id_, owner, i, letters.data()));
    const std::string name = letters.data();
    nc_type type = NC_NAT;
    std::size_t length = 0;
    // Other names with a leading underscore describe the storage, and user-defined types exist only in this file.
    if (name.starts_with('_') && name != "_FillValue" && name != "_Unsigned" && name != "_Encoding") continue;
    check(nc_inq_att(id_, owner, name.c_str(), &type, &length));
    if (type > NC_STRING) continue;
    attributes.set(
        name, values_from(type, length, [&](void* values) { check(nc_get_att(id_, owner, name.c_str(), values)); }));
  }
  return attributes;
}

void NetcdfFile::list_contents() {
  std::vector<std::string> group_names;
  std::vector<StoredVariable> variables;
  int count = 0;
  NetcdfName name{};
  check(nc_inq_grps(id_, &count, nullptr));
  std::vector<int> groups(count);
  check(nc_inq_grps(id_, &count, groups.data()));
  for (const int group : groups) {
    check(nc_inq_grpname(group, name.data()));
    group_names.emplace_back(name.data());
  }
  check(nc_inq_unlimdims(id_, &count, nullptr));
  std::vector<int> unlimited(count);
  check(nc_inq_unlimdims(id_, &count, unlimited.data()));
  check(nc_inq_nvars(id_, &count));
  for (int id = 0; id < count; ++id) {
    nc_type type = NC_NAT;
    int rank = 0;
    check(nc_inq_var(id_, id, name.data(), &type, &rank, nullptr, nullptr));
    StoredVariable variable{{composed(name.data()), {}, read_attributes(id)}, id};
    if (type <= NC_STRING) variable.type = type_of(type);
    int storage = NC_CONTIGUOUS;
    std::vector<std::size_t>& chunk = chunk_shapes_.emplace_back(rank);
    if (nc_inq_var_chunking(id_, id, &storage, chunk.data()) != NC_NOERR || storage != NC_CHUNKED) chunk.clear();
    std::vector<int> dimensions(rank);
    check(nc_inq_vardimid(id_, id, dimensions.data()));
    for (const int dimension : dimensions) {
      std::size_t length = 0;
      check(nc_inq_dim(id_, dimension, name.data(), &length));
      variable.dimensions.push_back(
          {composed(name.data()), static_cast<Index>(length), std::ranges::count(unlimited, dimension) > 0});
    }
    variables.push_back(std::move(variable));
  }
  set_contents(read_attributes(NC_GLOBAL), std::move(variables), std::move(group_names));
}

}  // namespace tesseral::cli
