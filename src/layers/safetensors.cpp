#include "layers/safetensors.hpp"

#include <array>
#include <cstdint>
#include <limits>
#include <nlohmann/json.hpp>
#include <set>
#include <tuple>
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

/// The bits of one element of a type of the format, or 0.
Index bits_of(std::string_view type) {
  constexpr std::array<std::pair<std::string_view, Index>, 22> types{{
      {"F4", 4},      {"F6_E2M3", 6}, {"F6_E3M2", 6}, {"BOOL", 8},        {"U8", 8},          {"I8", 8},
      {"F8_E5M2", 8}, {"F8_E4M3", 8}, {"F8_E8M0", 8}, {"F8_E4M3FNUZ", 8}, {"F8_E5M2FNUZ", 8}, {"I16", 16},
      {"U16", 16},    {"F16", 16},    {"BF16", 16},   {"I32", 32},        {"U32", 32},        {"F32", 32},
      {"C64", 64},    {"F64", 64},    {"I64", 64},    {"U64", 64},
  }};
  const auto* found = std::ranges::find(types, type, &std::pair<std::string_view, Index>::first);
  return found != types.end() ? found->second : 0;
}

}  // namespace

/// Takes the entries from the parser's events, and stops at the first that the format does not allow. A JSON tree would
/// be many times the header's size, and freeing one allocates, which ends the program when memory has run out.
class SafetensorsHeader::Reader final : public Json::json_sax_t {
 public:
  explicit Reader(std::map<std::string, Entry>& entries) : entries_(entries) {}

  /// The entry at which the reader stopped. There is none if the header is not a JSON object at all.
  std::optional<std::string> malformed_entry() const {
    return is_json_ && depth_ > 0 ? std::optional(name_) : std::nullopt;
  }

  bool start_object(std::size_t /*size*/) override { return (depth_ <= in_header || is_ignored()) && enter(); }
  bool start_array(std::size_t /*size*/) override {
    if (depth_ != in_entry || list_ == nullptr) return is_ignored() && enter();
    list_->emplace();
    return enter();
  }
  bool end_object() override { return --depth_ >= 0; }
  bool end_array() override { return --depth_ >= 0; }

  bool key(std::string& name) override {
    if (depth_ == in_header) return start_entry(name);
    if (depth_ > in_entry || is_metadata()) return true;
    is_type_ = name == "dtype";
    list_ = nullptr;
    if (name == "shape") list_ = &entry_->shape;
    if (name == "data_offsets") list_ = &entry_->offsets;
    const bool is_repeated = (is_type_ && entry_->type) || (list_ != nullptr && *list_);
    return !is_repeated;
  }
  bool string(std::string& value) override {
    if (is_type_) entry_->type = value;
    return is_type_ || (depth_ == in_entry && is_metadata()) || is_ignored();
  }
  bool number_unsigned(std::uint64_t value) override {
    if (depth_ != in_list || list_ == nullptr) return is_ignored();
    (*list_)->push_back(static_cast<Index>(value));
    return value <= std::numeric_limits<Index>::max();
  }

  bool null() override { return (depth_ == in_header && is_metadata()) || is_ignored(); }
  bool boolean(bool /*value*/) override { return is_ignored(); }
  bool number_integer(std::int64_t /*value*/) override { return is_ignored(); }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return is_ignored(); }
  bool binary(Json::binary_t& /*value*/) override { return false; }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/, const Json::exception& /*error*/) override {
    return is_json_ = false;
  }

 private:
  static constexpr int in_header = 1;
  static constexpr int in_entry = 2;
  static constexpr int in_list = 3;
  /// That of the format's own reader.
  static constexpr int max_depth = 127;

  bool enter() { return ++depth_ <= max_depth; }
  bool is_metadata() const { return name_ == "__metadata__"; }
  /// Whether the value belongs to a key of a tensor that the format does not define.
  bool is_ignored() const { return depth_ >= in_entry && !is_metadata() && !is_type_ && list_ == nullptr; }

  bool start_entry(const std::string& name) {
    name_ = name;
    is_type_ = false;
    list_ = nullptr;
    if (is_metadata()) return !std::exchange(has_metadata_, true);
    const auto [place, is_new] = entries_.try_emplace(name);
    entry_ = &place->second;
    return is_new;
  }

  std::map<std::string, Entry>& entries_;
  std::string name_;
  Entry* entry_ = nullptr;
  std::optional<std::vector<Index>>* list_ = nullptr;
  bool is_type_ = false;
  bool has_metadata_ = false;
  bool is_json_ = true;
  int depth_ = 0;
};

SafetensorsHeader::SafetensorsHeader(const InputFile& file)
    : SafetensorsHeader(file.path(), read_header(file), file.size()) {}

SafetensorsHeader::SafetensorsHeader(std::string path, std::string_view json, Index file_size)
    : path_(std::move(path)), data_begin_(length_bytes + std::ssize(json)) {
  Reader reader(entries_);
  // The parser would skip a byte order mark and stop at a null byte, and so accept a header of the wrong length.
  const bool is_text = !json.starts_with('\xEF') && json.find('\0') == std::string_view::npos;
  if (!is_text || !Json::sax_parse(json, &reader)) {
    if (const auto name = reader.malformed_entry())
      fail(Status::file, describe(*name), " has a malformed or repeated entry in the header");
    fail(Status::file, path_, " is not a safetensors file: its header is not a JSON object");
  }
  for (const auto& [name, entry] : entries_) check_entry(name, entry);
  check_tiling(file_size - data_begin_);
}

std::string SafetensorsHeader::describe(const std::string& name) const {
  constexpr std::size_t longest_shown = 200;
  return text("the tensor \"", name.substr(0, longest_shown), "\" in ", path_);
}

void SafetensorsHeader::check_entry(const std::string& name, const Entry& entry) const {
  if (!entry.type || !entry.shape || !entry.offsets || entry.offsets->size() != 2 ||
      entry.offsets->front() > entry.offsets->back())
    fail(Status::file, describe(name), " has a malformed entry in the header");
  if (bits_of(*entry.type) == 0)
    fail(Status::file, describe(name), " has type ", entry.type->substr(0, 32), ", which safetensors does not have");
  Index bits = 1;
  bool overflows = false;
  for (const Index extent : *entry.shape) overflows = overflows || __builtin_mul_overflow(bits, extent, &bits);
  if (overflows || __builtin_mul_overflow(bits, bits_of(*entry.type), &bits) || bits % 8 != 0)
    fail(Status::file, describe(name), " has a shape and a type that no number of bytes fits");
  const Index bytes = entry.offsets->back() - entry.offsets->front();
  if (bytes != bits / 8)
    fail(Status::file, describe(name), " takes ", bytes, " bytes; its shape and type need ", bits / 8);
}

// The format has no checksum. A lost or an inserted byte shows only in that the tensors no longer fill the data.
void SafetensorsHeader::check_tiling(Index data_bytes) const {
  std::vector<std::tuple<Index, Index, const std::string*>> spans;
  spans.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) spans.emplace_back(entry.offsets->front(), entry.offsets->back(), &name);
  std::ranges::sort(spans);
  Index covered = 0;
  for (const auto& [begin, end, name] : spans) {
    if (begin != covered) {
      fail(Status::file, describe(*name), " starts at byte ", begin, " of the data, and the tensors before it end at ",
           covered, "; the file is damaged, since tensors follow each other without gaps or overlaps");
    }
    if (end > data_bytes)
      fail(Status::file, describe(*name), " is truncated: it ends at byte ", end, " of the data, which has ",
           data_bytes);
    covered = end;
  }
  if (covered != data_bytes) {
    fail(Status::file, path_, " has ", data_bytes, " bytes of data, and its tensors take ", covered,
         "; the file is damaged");
  }
}

StoredTensor SafetensorsHeader::find(const std::string& name, const Shape& shape) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) fail(Status::file, path_, " has no tensor \"", name, "\"");
  const Entry& entry = found->second;
  if (std::ssize(*entry.shape) > Shape::max_size)
    fail(Status::shape_mismatch, describe(name), " has ", entry.shape->size(), " dimensions; the layer needs ", shape);
  if (const Shape stored(*entry.shape); stored != shape)
    fail(Status::shape_mismatch, describe(name), " has shape ", stored, "; the layer needs ", shape);
  for (const StoredType type : {StoredType::f64, StoredType::f32, StoredType::f16, StoredType::bf16}) {
    if (*entry.type == tesseral::name(type)) return {name, type, shape, data_begin_ + entry.offsets->front()};
  }
  fail(Status::dtype_mismatch, describe(name), " has type ", *entry.type, "; it must be F64, F32, F16 or BF16");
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
