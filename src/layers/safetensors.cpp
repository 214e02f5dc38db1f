#include "layers/safetensors.hpp"

#include <cstdint>
#include <limits>
#include <nlohmann/json.hpp>
#include <set>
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

}  // namespace

/// Takes the entries from the parser's events. A JSON tree would be many times the header's size, and freeing one
/// allocates, which ends the program when memory has run out.
class SafetensorsHeader::Reader final : public Json::json_sax_t {
 public:
  explicit Reader(std::map<std::string, Entry>& entries) : entries_(entries) {}

  bool start_object(std::size_t /*size*/) override {
    if (depth_ > in_header) other_value();
    return ++depth_ > 0;
  }
  bool start_array(std::size_t /*size*/) override {
    if (depth_ != in_entry || list_ == nullptr) other_value();
    if (depth_ == in_entry && list_ != nullptr) list_->emplace();
    return ++depth_ > in_header;
  }
  bool end_object() override { return --depth_ >= 0; }
  bool end_array() override { return --depth_ >= 0; }

  bool key(std::string& name) override {
    if (depth_ == in_header) entry_ = &(entries_[name] = {});
    if (depth_ > in_entry) return true;
    is_type_ = depth_ == in_entry && name == "dtype";
    list_ = depth_ != in_entry
                ? nullptr
                : (name == "shape" ? &entry_->shape : (name == "data_offsets" ? &entry_->offsets : nullptr));
    return true;
  }
  bool string(std::string& value) override {
    if (depth_ == in_entry && is_type_) entry_->type = value;
    return other_value();
  }
  bool number_unsigned(std::uint64_t value) override {
    const bool fits = depth_ == in_list && list_ != nullptr && *list_ && (*list_)->size() < Shape::max_size;
    if (!fits || value > std::numeric_limits<Index>::max()) return other_value();
    (*list_)->push_back(static_cast<Index>(value));
    return true;
  }

  bool null() override { return other_value(); }
  bool boolean(bool /*value*/) override { return other_value(); }
  bool number_integer(std::int64_t /*value*/) override { return other_value(); }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return other_value(); }
  bool binary(Json::binary_t& /*value*/) override { return other_value(); }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/, const Json::exception& /*error*/) override {
    return false;
  }

 private:
  static constexpr int in_header = 1;
  static constexpr int in_entry = 2;
  static constexpr int in_list = 3;

  /// It spoils a list of sizes, and is no header by itself.
  bool other_value() {
    if (list_ != nullptr) list_->reset();
    return depth_ > 0;
  }

  std::map<std::string, Entry>& entries_;
  Entry* entry_ = nullptr;
  std::optional<Shape>* list_ = nullptr;
  bool is_type_ = false;
  int depth_ = 0;
};

SafetensorsHeader::SafetensorsHeader(const InputFile& file)
    : SafetensorsHeader(file.path(), read_header(file), file.size()) {}

SafetensorsHeader::SafetensorsHeader(std::string path, std::string_view json, Index file_size)
    : path_(std::move(path)), data_begin_(length_bytes + std::ssize(json)), file_size_(file_size) {
  Reader reader(entries_);
  if (!Json::sax_parse(json, &reader))
    fail(Status::file, path_, " is not a safetensors file: its header is not a JSON object");
}

StoredTensor SafetensorsHeader::find(const std::string& name, const Shape& shape) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) fail(Status::file, path_, " has no tensor \"", name, "\"");
  const Entry& entry = found->second;
  const std::string subject = text("the tensor \"", name, "\" in ", path_);
  if (entry.type.empty() || !entry.shape || !entry.offsets || entry.offsets->size() != 2 ||
      (*entry.offsets)[0] > (*entry.offsets)[1])
    fail(Status::file, subject, " has a malformed entry in the header");
  if (*entry.shape != shape)
    fail(Status::shape_mismatch, subject, " has shape ", *entry.shape, "; the layer needs ", shape);
  const Shape& offsets = *entry.offsets;
  for (const StoredType type : {StoredType::f64, StoredType::f32, StoredType::f16, StoredType::bf16}) {
    if (entry.type != tesseral::name(type)) continue;
    const Index bytes = checked_product(shape.elements(), size_of(type));
    if (offsets[1] - offsets[0] != bytes) {
      fail(Status::file, subject, " takes ", offsets[1] - offsets[0], " bytes; its shape and type need ", bytes);
    }
    if (offsets[1] > file_size_ - data_begin_) {
      fail(Status::file, subject, " is truncated: it ends at byte ", offsets[1], " of the data, which has ",
           file_size_ - data_begin_);
    }
    return {name, type, shape, data_begin_ + offsets[0]};
  }
  fail(Status::dtype_mismatch, subject, " has type ", entry.type.substr(0, 32), "; it must be F64, F32, F16 or BF16");
}

std::string encode_safetensors_header(const std::vector<StoredTensor>& tensors) {
  // Hugging Face's loaders ask for this mark of PyTorch's layout.
  std::string json = R"({"__metadata__":{"format":"pt"})";
  std::set<std::string_view> names;
  Index offset = 0;
  for (const StoredTensor& tensor : tensors) {
    if (!names.insert(tensor.name).second)
      fail(Status::invalid_argument, "two tensors are named \"", tensor.name, "\"; each entry needs a name of its own");
    const Index end = offset + tensor.shape.elements() * size_of(tensor.type);
    try {
      json.append(",").append(Json(tensor.name).dump());
    } catch (const Json::type_error&) {
      fail(Status::invalid_argument, "an entry's name is not valid UTF-8");
    }
    json += text(R"(:{"dtype":")", tensor.type, R"(","shape":)", tensor.shape, R"(,"data_offsets":)",
                 Shape{offset, end}, "}");
    offset = end;
  }
  json += '}';
  // Spaces align the data for readers that map the file.
  json.resize(round_up(std::ssize(json), length_bytes), ' ');
  const std::uint64_t length = json.size();
  if (length > max_header_bytes)
    fail(Status::limit_exceeded, "the header would have ", length, " bytes; the format allows 100 MB");
  return std::string(reinterpret_cast<const char*>(&length), sizeof(length)) + json;
}

}  // namespace tesseral
