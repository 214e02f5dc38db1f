#include "layers/safetensors.hpp"

#include <cstdint>
#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/arithmetic.hpp"
#include "layers/stored_numbers.hpp"

namespace tesseral {
namespace {

using Json = nlohmann::json;

constexpr Index length_bytes = 8;
constexpr std::uint64_t max_header_bytes = 100'000'000;

std::string read_header(const InputFile& file) {
  if (file.size() < length_bytes)
    fail(Status::file, file.path(), " has ", file.size(), " bytes, too few for a safetensors file");
  std::uint64_t length = 0;
  file.read(0, std::as_writable_bytes(std::span(&length, 1)));
  if (length > max_header_bytes) {
    fail(Status::file, file.path(), " gives its header as ", length, " bytes; a safetensors header has at most 100 MB");
  }
  if (static_cast<Index>(length) > file.size() - length_bytes)
    fail(Status::file, file.path(), " is truncated within its header");
  std::string json(length, ' ');
  file.read(length_bytes, std::as_writable_bytes(std::span(json)));
  return json;
}

bool read_sizes(const Json& entry, const char* key, std::vector<Index>& sizes) {
  const auto list = entry.find(key);
  if (list == entry.end() || !list->is_array()) return false;
  for (const Json& size : *list) {
    if (!size.is_number_unsigned() || size.get<std::uint64_t>() > std::numeric_limits<Index>::max()) return false;
    sizes.push_back(size.get<Index>());
  }
  return true;
}

}  // namespace

SafetensorsHeader::SafetensorsHeader(const InputFile& file)
    : SafetensorsHeader(file.path(), read_header(file), file.size()) {}

SafetensorsHeader::SafetensorsHeader(std::string path, std::string_view json, Index file_size)
    : path_(std::move(path)), data_begin_(length_bytes + std::ssize(json)), file_size_(file_size) {
  const Json header = Json::parse(json, nullptr, false);
  if (!header.is_object()) fail(Status::file, path_, " is not a safetensors file: its header is not a JSON object");
  for (const auto& item : header.items()) {
    const Json& stated = item.value();
    Entry& entry = entries_[item.key()];
    if (!stated.is_object() || !stated.contains("dtype") || !stated["dtype"].is_string()) continue;
    entry.type = stated["dtype"];
    entry.well_formed = read_sizes(stated, "shape", entry.shape) && read_sizes(stated, "data_offsets", entry.offsets) &&
                        entry.offsets.size() == 2 && entry.offsets[0] <= entry.offsets[1] &&
                        entry.shape.size() <= Shape::max_size;
  }
}

StoredTensor SafetensorsHeader::find(const std::string& name, const Shape& shape) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) fail(Status::file, path_, " has no tensor \"", name, "\"");
  const Entry& entry = found->second;
  const std::string subject = text("the tensor \"", name, "\" in ", path_);
  if (!entry.well_formed) fail(Status::file, subject, " has a malformed entry in the header");
  if (Shape(entry.shape) != shape)
    fail(Status::shape_mismatch, subject, " has shape ", Shape(entry.shape), "; the layer needs ", shape);
  for (const StoredType type : {StoredType::f64, StoredType::f32, StoredType::f16, StoredType::bf16}) {
    if (entry.type != tesseral::name(type)) continue;
    const Index bytes = checked_product(shape.elements(), size_of(type));
    if (entry.offsets[1] - entry.offsets[0] != bytes) {
      fail(Status::file, subject, " takes ", entry.offsets[1] - entry.offsets[0], " bytes; its shape and type need ",
           bytes);
    }
    if (entry.offsets[1] > file_size_ - data_begin_) {
      fail(Status::file, subject, " is truncated: it ends at byte ", entry.offsets[1], " of the data, which has ",
           file_size_ - data_begin_);
    }
    return {name, type, shape, data_begin_ + entry.offsets[0]};
  }
  fail(Status::dtype_mismatch, subject, " has type ", entry.type.substr(0, 32), "; it must be F64, F32, F16 or BF16");
}

std::string encode_safetensors_header(const std::vector<StoredTensor>& tensors) {
  // Hugging Face's loaders ask for this mark of PyTorch's layout.
  Json header{{"__metadata__", {{"format", "pt"}}}};
  Index offset = 0;
  for (const StoredTensor& tensor : tensors) {
    if (header.contains(tensor.name))
      fail(Status::invalid_argument, "two tensors are named \"", tensor.name, "\"; each entry needs a name of its own");
    const Index end = offset + tensor.shape.elements() * size_of(tensor.type);
    header[tensor.name] = {{"dtype", name(tensor.type)},
                           {"shape", std::vector(tensor.shape.begin(), tensor.shape.end())},
                           {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string json;
  try {
    json = header.dump();
  } catch (const Json::type_error&) {
    fail(Status::invalid_argument, "an entry's name is not valid UTF-8");
  }
  // Spaces align the data for readers that map the file.
  json.resize(round_up(std::ssize(json), length_bytes), ' ');
  const std::uint64_t length = json.size();
  if (length > max_header_bytes)
    fail(Status::limit_exceeded, "the header would have ", length, " bytes; the format allows 100 MB");
  return std::string(reinterpret_cast<const char*>(&length), sizeof(length)) + json;
}

}  // namespace tesseral
