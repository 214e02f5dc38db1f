#include "zarr/zarr_store.hpp"

#include <filesystem>
#include <fstream>
#include <list>

#include "arrays.hpp"
#include "zarr/chunk_decoding.hpp"

namespace tesseral::cli {
namespace {

namespace fs = std::filesystem;

using Indices = std::vector<std::size_t>;

/// Moves on to the next indices of a box, row-major over its first `axes` axes. Returns false after the last.
bool advance(Indices& at, const Box& box, std::size_t axes) {
  while (axes-- > 0) {
    if (++at[axes] < box.start[axes] + box.count[axes]) return true;
    at[axes] = box.start[axes];
  }
  return false;
}

/// Some values that follow each other in a box, and lie in one chunk.
struct Run {
  std::size_t in_box = 0;
  std::size_t in_chunk = 0;
  /// Between two of them in the chunk. It is 0 in a chunk that has only the fill value.
  std::size_t stride = 0;
  std::size_t count = 1;
};

template <class T, class... Numbers>
void convert_run(const Values& chunk, const Run& run, T* values) {
  int type = 0;
  const auto convert = [&]<class Stored>(Stored) {
    if (type++ != static_cast<int>(chunk.type())) return;
    const Stored* from = static_cast<const Stored*>(chunk.data()) + run.in_chunk;
    for (std::size_t i = 0; i < run.count; ++i) values[run.in_box + i] = static_cast<T>(from[i * run.stride]);
  };
  (convert(Numbers()), ...);
}

class ZarrStore : public ArrayFile {
 public:
  explicit ZarrStore(const std::string& folder) : ArrayFile(folder) {
    const nlohmann::ordered_json root = description_in(folder);
    if (root.is_null()) refuse("it is a folder, and no Zarr store: it has no .zgroup or zarr.json");
    if (root.contains("shape"))
      refuse("it is one array of a Zarr store, without coordinates; name the folder above it");
    std::vector<StoredVariable> variables;
    std::vector<std::string> groups;
    std::map<std::string, Index> lengths;
    for (const fs::path& child : std::set<fs::path>(fs::directory_iterator(folder), {})) {
      const nlohmann::ordered_json description = description_in(child);
      if (!description.contains("shape")) {
        if (!description.is_null()) groups.push_back(child.filename());
        continue;
      }
      ArrayMetadata array = naming(child, [&] { return describe_array(child.filename(), description); });
      for (const Dimension& dimension : array.variable.dimensions) {
        if (lengths.try_emplace(dimension.name, dimension.length).first->second != dimension.length)
          refuse("its arrays disagree on the length of " + dimension.name + ", as while a program appends to them");
      }
      array.variable.id = static_cast<int>(arrays_.size());
      variables.push_back(std::move(array.variable));
      arrays_.push_back({child, std::move(array.chunks)});
    }
    set_contents(zarr_attributes(root.value("attributes", nlohmann::ordered_json::object())), std::move(variables),
                 std::move(groups));
  }

  void read_box(const StoredVariable& variable, const Box& box, const View& numbers, double cache_bytes) override {
    with_reals(numbers, [&]<class T>(std::span<T> values) {
      for_each_run(variable, box, cache_bytes, [&](const Values& chunk, const Run& run) {
        convert_run<T, std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t, std::uint32_t,
                    std::int64_t, std::uint64_t, float, double>(chunk, run, values.data());
      });
    });
  }

  void drop_chunks(const StoredVariable& variable) override {
    arrays_[variable.id].kept.clear();
    arrays_[variable.id].by_age.clear();
  }

  Indices chunk_shape(const StoredVariable& variable) override { return arrays_[variable.id].form.shape; }
  bool has_default_fill() const override { return false; }

 private:
  struct Array {
    fs::path folder;
    ChunkForm form;
    std::map<Indices, Values> kept{};
    std::list<Indices> by_age{};
  };

  template <class Work>
  static std::invoke_result_t<Work> naming(const fs::path& file, const Work& work) {
    try {
      return work();
    } catch (const InputError& error) {
      throw FileError(file, error.what());
    }
  }

  static std::string contents_of(const fs::path& file) {
    std::string bytes(fs::file_size(file), '\0');
    if (!std::ifstream(file, std::ios::binary).read(bytes.data(), std::ssize(bytes)))
      throw InputError("it cannot be read");
    return bytes;
  }

  /// That of an array or a group, in the form of version 3. Null for any other file or folder.
  static nlohmann::ordered_json description_in(const fs::path& folder) {
    const auto parsed = [&](const char* name) {
      return naming(folder / name, [&] { return parse_zarr_json(contents_of(folder / name)); });
    };
    if (!fs::is_directory(folder)) return {};
    for (const char* name : {"zarr.json", ".zarray", ".zgroup"}) {
      if (!fs::exists(folder / name)) continue;
      nlohmann::ordered_json description = parsed(name);
      if (name[0] == '.' && fs::exists(folder / ".zattrs")) description["attributes"] = parsed(".zattrs");
      return description;
    }
    return {};
  }

  /// Null if it has no file. It holds until the next call.
  const Values* chunk_at(const StoredVariable& variable, const Indices& indices, double cache_bytes) {
    Array& array = arrays_[variable.id];
    if (const auto found = array.kept.find(indices); found != array.kept.end()) return &found->second;
    std::string key = array.form.prefix;
    for (const std::size_t index : indices)
      key += (key.empty() ? "" : std::string(1, array.form.separator)) + std::to_string(index);
    const fs::path file = array.folder / (key.empty() ? "0" : key);
    // A link that leads nowhere is a chunk that has not been fetched.
    if (!fs::exists(fs::symlink_status(file))) return nullptr;
    Values chunk = naming(file, [&] { return decode_chunk(contents_of(file), array.form, variable.type.value()); });
    while (!array.by_age.empty() &&
           static_cast<double>((array.kept.size() + 1) * chunk.size() * array.form.width) > cache_bytes) {
      array.kept.erase(array.by_age.front());
      array.by_age.pop_front();
    }
    array.by_age.push_back(indices);
    return &array.kept.emplace(indices, std::move(chunk)).first->second;
  }

  void for_each_run(const StoredVariable& variable, const Box& box, double cache_bytes,
                    const std::function<void(const Values& chunk, const Run&)>& visit) {
    if (std::ranges::count(box.count, 0) > 0) return;
    const ChunkForm& form = arrays_[variable.id].form;
    const std::size_t rank = form.shape.size();
    Box chunks = box;
    Indices strides(rank);
    for (std::size_t i = 0, stride = 1; i < rank; ++i) {
      chunks.start[i] = box.start[i] / form.shape[i];
      chunks.count[i] = (box.start[i] + box.count[i] - 1) / form.shape[i] + 1 - chunks.start[i];
      const std::size_t axis = form.is_column_major ? i : rank - 1 - i;
      strides[axis] = std::exchange(stride, stride * form.shape[axis]);
    }
    Indices indices = chunks.start;
    for (bool has_chunks = true; has_chunks; has_chunks = advance(indices, chunks, rank)) {
      const Values* chunk = chunk_at(variable, indices, cache_bytes);
      Box shared = box;
      for (std::size_t i = 0; i < rank; ++i) {
        shared.start[i] = std::max(box.start[i], indices[i] * form.shape[i]);
        shared.count[i] = std::min(box.start[i] + box.count[i], (indices[i] + 1) * form.shape[i]) - shared.start[i];
      }
      Indices at = shared.start;
      for (bool has_rows = true; has_rows; has_rows = rank > 0 && advance(at, shared, rank - 1)) {
        Run run;
        for (std::size_t i = 0; i < rank; ++i) {
          run.stride = chunk != nullptr ? strides[i] : 0;
          run.in_box = run.in_box * box.count[i] + at[i] - box.start[i];
          run.in_chunk += at[i] % form.shape[i] * run.stride;
          run.count = shared.count[i];
        }
        visit(chunk != nullptr ? *chunk : form.fill, run);
      }
    }
  }

  Values read_all(const StoredVariable& variable) override {
    Box all{Indices(variable.dimensions.size()), {}};
    for (const Dimension& dimension : variable.dimensions) all.count.push_back(dimension.length);
    Values values(variable.type.value(), static_cast<std::size_t>(variable.elements()));
    for_each_run(variable, all, 0, [&](const Values& chunk, const Run& run) {
      for (std::size_t i = 0; i < run.count; ++i) values.assign(run.in_box + i, chunk, run.in_chunk + i * run.stride);
    });
    drop_chunks(variable);
    return values;
  }

  std::vector<Array> arrays_;
};

}  // namespace

std::shared_ptr<ArrayFile> open_zarr(const std::string& folder) {
  try {
    return std::make_shared<ZarrStore>(folder);
  } catch (const fs::filesystem_error& error) {
    throw FileError(error.path1(), error.code().message());
  }
}

}  // namespace tesseral::cli
