#include "zarr/array_metadata.hpp"

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <regex>

namespace tesseral::cli {
namespace {

using Description = nlohmann::ordered_json;
using ValueType = Values::Type;

/// What a number that JSON lacks becomes: an object with this key.
constexpr const char* spelled_key = "spelled number";

std::optional<double> number_in(const Description& value) {
  if (value.is_number()) return value.get<double>();
  if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
  if (value.is_object() && value.contains(spelled_key) && value[spelled_key].is_string())
    return real_number(value[spelled_key]);
  return std::nullopt;
}

Values values_in(const Description& value) {
  if (value.is_string()) return value.get<std::string>();
  std::vector<double> numbers;
  bool are_small_integers = true;
  for (const Description& entry : value.is_array() ? value : Description::array({value})) {
    const std::optional<double> number = number_in(entry);
    if (!number) return value.dump();
    numbers.push_back(*number);
    are_small_integers = are_small_integers && entry.is_number_integer() && std::abs(*number) < 0x1p31;
  }
  return are_small_integers ? Values(std::vector<int>(numbers.begin(), numbers.end())) : Values(numbers);
}

template <class... Numbers>
void store_number(Values& values, const Description& given) {
  const double real = given.is_string() ? real_number(given).value_or(NAN) : number_in(given).value_or(0);
  int type = 0;
  const auto store = [&]<class T>(T number) {
    if (type++ != static_cast<int>(values.type())) return;
    if constexpr (std::is_floating_point_v<T>) {
      number = static_cast<T>(real);
    } else {
      number =
          given.is_number_integer() ? given.get<T>() : static_cast<T>(std::abs(real) < 0x1p63 ? std::llround(real) : 0);
    }
    std::memcpy(values.data(), &number, sizeof number);
  };
  (store(Numbers()), ...);
}

Values fill_of(ValueType type, const Description& given) {
  Values fill(type, 1);
  store_number<std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t, std::uint32_t, std::int64_t,
               std::uint64_t, float, double>(fill, given);
  return fill;
}

/// xarray writes the _FillValue of floats in version 3 as the Base64 of a little-endian float64.
std::optional<double> number_in_base64(const std::string& text) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  if (text.size() != 12 || text.find_first_not_of(digits) != 11) return std::nullopt;
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < 10; ++i) bits = bits << 6 | digits.find(text[i]);
  return std::bit_cast<double>(__builtin_bswap64(bits << 4 | digits.find(text[10]) >> 2));
}

class ArrayParser {
 public:
  ArrayParser(const std::string& name, const Description& description) : description_(description) {
    variable_.name = composed(name);
  }

  ArrayMetadata parse() && {
    const Description attributes = description_.value("attributes", Description::object());
    variable_.attributes = zarr_attributes(attributes);
    if (description_.at("zarr_format") == 2) {
      read_shape(description_.at("chunks"), attributes.value("_ARRAY_DIMENSIONS", Description()));
      read_second_version();
    } else {
      read_shape(description_.at("chunk_grid").at("configuration").at("chunk_shape"),
                 description_.value("dimension_names", Description()));
      read_third_version();
    }
    return {std::move(variable_), std::move(form_)};
  }

 private:
  void lacks(const std::string& what) {
    if (variable_.defect.empty())
      variable_.defect = variable_.name + " is stored with " + what +
                         ", which is not read; xarray can write it again with Blosc, Zstandard or zlib alone";
  }

  void read_shape(const Description& chunks, const Description& names) {
    const Description& shape = description_.at("shape");
    if (names.size() != shape.size())
      throw InputError(variable_.name + " does not name its dimensions by _ARRAY_DIMENSIONS or dimension_names");
    if (chunks.size() != shape.size() || shape.size() > 32)
      throw InputError(variable_.name + "'s chunks do not fit its shape");
    double elements = 1;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const auto is_size = [](const Description& size) { return size.is_number_unsigned() && size < 0x1p48; };
      if (!is_size(shape.at(axis)) || !is_size(chunks.at(axis)) || chunks.at(axis) == 0)
        throw InputError(variable_.name + " has sizes that are negative or past the limit");
      variable_.dimensions.push_back({composed(names.at(axis)), shape.at(axis)});
      elements *= static_cast<double>(form_.shape.emplace_back(chunks.at(axis)));
    }
    if (elements > 0x1p30) variable_.defect = variable_.name + " has chunks past the limit of 2^30 values";
  }

  /// In NumPy's spelling, such as "<f4".
  void read_type(const std::string& code) {
    static const std::regex form(R"(([<>|=])([biufSUOM])(\d{0,4})(?:\[(D|h|m|s|ms|us|ns)\])?)");
    static const std::map<std::string, ValueType> numbers{
        {"b1", ValueType::i8},  {"i1", ValueType::i8},  {"u1", ValueType::u8},  {"i2", ValueType::i16},
        {"u2", ValueType::u16}, {"i4", ValueType::i32}, {"u4", ValueType::u32}, {"i8", ValueType::i64},
        {"u8", ValueType::u64}, {"f4", ValueType::f32}, {"f8", ValueType::f64}, {"M8", ValueType::i64}};
    static const std::map<std::string, std::string> time_units{
        {"D", "days"},          {"h", "hours"},         {"m", "minutes"},     {"s", "seconds"},
        {"ms", "milliseconds"}, {"us", "microseconds"}, {"ns", "nanoseconds"}};
    std::smatch parts;
    const bool is_known = code.size() < 20 && std::regex_match(code, parts, form);
    const std::size_t size = is_known && parts.length(3) > 0 ? std::stoul(parts[3]) : 0;
    if (is_known && numbers.contains(parts.str(2) + parts.str(3))) {
      variable_.type = numbers.at(parts.str(2) + parts.str(3));
      form_.width = size;
    } else if (is_known && (parts[2] == "O" || ((parts[2] == "S" || parts[2] == "U") && size > 0))) {
      variable_.type = ValueType::strings;
      form_.has_wide_letters = parts[2] == "U";
      form_.width = parts[2] == "O" ? 0 : (form_.has_wide_letters ? 4 * size : size);
    } else {
      // As numbers, it is named in a refusal if a command takes it, and not left out.
      variable_.type = ValueType::f32;
      variable_.defect = variable_.name + " has the data type " + code + ", which is not read";
    }
    form_.is_big_endian = code.starts_with('>');
    if (is_known && parts[4].matched)
      variable_.attributes.update(
          {{"units", time_units.at(parts[4]) + " since 1970-01-01"}, {"calendar", "proleptic_gregorian"}});
    form_.fill = fill_of(*variable_.type, description_.value("fill_value", Description()));
  }

  void add_codec(const std::string& name) {
    if (name == "blosc" || name == "zstd" || name == "zlib" || name == "gzip") {
      form_.compressors.push_back(name);
    } else if (name != "bitround" && name != "quantize" && (name != "vlen-utf8" || form_.width != 0)) {
      lacks("the codec " + name);
    }
  }

  void read_second_version() {
    const Description& type = description_.at("dtype");
    read_type(type.is_string() ? type.get<std::string>() : type.dump());
    form_.is_column_major = description_.value("order", "C") == "F";
    if (description_.value("dimension_separator", Description()) == "/") form_.separator = '/';
    for (const Description& filter : description_.value("filters", Description())) {
      add_codec(filter.at("id"));
      if (filter.contains("astype") && filter["astype"] != type) lacks("a filter that changes its type");
    }
    if (const Description compressor = description_.value("compressor", Description()); !compressor.is_null())
      add_codec(compressor.at("id"));
    if (!variable_.is_numeric() || description_.value("fill_value", Description()).is_null()) return;
    // xarray takes the fill value for the mark of missing ones. Other writers leave it at 0, which a coordinate may be.
    static const std::regex of_position(".*(lat|lon|cell|index).*");
    const bool is_coordinate =
        variable_.dimensions.size() == 1 &&
        (variable_.dimensions[0].name == variable_.name || std::regex_match(lower_case(variable_.name), of_position));
    if (!is_coordinate || form_.fill.numbers()[0] != 0) variable_.attributes.set("_FillValue", form_.fill);
  }

  void read_third_version() {
    static const std::regex number("(u?i|f)(?:nt|loat)(8|16|32|64)");
    const Description& type = description_.at("data_type");
    std::string code = type.is_string() ? type.get<std::string>() : type.at("name").get<std::string>();
    if (std::smatch parts; code.size() < 20 && std::regex_match(code, parts, number)) {
      code = "<" + parts.str(1).substr(0, 1) + std::to_string(std::stoi(parts[2]) / 8);
    } else if (code == "fixed_length_utf32") {
      code = "<U" + std::to_string(type.at("configuration").at("length_bytes").get<unsigned>() / 4);
    } else if (code == "numpy.datetime64" && type.at("configuration").at("scale_factor") == 1) {
      code = "<M8[" + type.at("configuration").at("unit").get<std::string>() + "]";
    } else if (code == "string" || code == "bool") {
      code = code == "bool" ? "|b1" : "|O";
    }
    read_type(code);
    const Description& keys = description_.at("chunk_key_encoding");
    const bool is_default = keys.at("name") == "default";
    const Description settings = keys.value("configuration", Description::object());
    form_.separator = settings.value("separator", is_default ? "/" : ".") == "/" ? '/' : '.';
    form_.prefix = is_default ? "c" : "";
    if (description_.at("chunk_grid").at("name") != "regular") lacks("chunks of different sizes");
    if (!description_.value("storage_transformers", Description()).empty()) lacks("a storage transformer");
    for (const Description& codec : description_.at("codecs")) {
      const std::string name = codec.at("name");
      if (name == "bytes") {
        form_.is_big_endian = codec.value("configuration", Description::object()).value("endian", "") == "big";
      } else {
        add_codec(name.starts_with("numcodecs.") ? name.substr(name.find('.') + 1) : name);
      }
    }
    if (const std::optional<double> mark = number_in_base64(variable_.attributes.text("_FillValue")))
      variable_.attributes.set("_FillValue", *mark);
  }

  const Description& description_;
  StoredVariable variable_;
  ChunkForm form_;
};

}  // namespace

nlohmann::ordered_json parse_zarr_json(const std::string& text) {
  std::string valid;
  bool is_in_text = false;
  int depth = 0;
  for (std::string_view rest = text; !rest.empty();) {
    std::size_t length = is_in_text && rest[0] == '\\' && rest.size() > 1 ? 2 : 1;
    std::string replacement(rest.substr(0, length));
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (is_in_text || !rest.starts_with(word)) continue;
      length = word.size();
      replacement = Description{{spelled_key, word}}.dump();
    }
    is_in_text = is_in_text != (rest[0] == '"');
    if (!is_in_text && (rest[0] == '[' || rest[0] == '{') && ++depth > 100)
      throw InputError("its JSON is nested past the limit");
    if (!is_in_text && (rest[0] == ']' || rest[0] == '}')) --depth;
    valid += replacement;
    rest.remove_prefix(length);
  }
  Description parsed = Description::parse(valid, nullptr, false);
  if (!parsed.is_object()) throw InputError("it is truncated or damaged: it is no JSON object");
  return parsed;
}

Attributes zarr_attributes(const nlohmann::ordered_json& object) {
  Attributes attributes;
  for (const auto& item : object.items()) {
    const std::string& name = item.key();
    // Other names with a leading underscore describe the storage.
    if (!name.starts_with('_') || name == "_FillValue" || name == "_Unsigned")
      attributes.set(name, values_in(item.value()));
  }
  return attributes;
}

ArrayMetadata describe_array(const std::string& name, const nlohmann::ordered_json& description) {
  try {
    return ArrayParser(name, description).parse();
  } catch (const Description::exception& error) {
    throw InputError("the description of " + name + " is malformed: " + error.what());
  }
}

}  // namespace tesseral::cli
