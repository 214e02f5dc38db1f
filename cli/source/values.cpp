#include "source/values.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "text.hpp"

namespace tesseral::cli {
namespace {

template <class T>
std::vector<double> widened(const void* data, std::size_t count) {
  const auto* first = static_cast<const T*>(data);
  return {first, first + count};
}

struct ElementForm {
  std::size_t bytes;
  std::vector<double> (*widen)(const void*, std::size_t);
};

template <class... Numbers>
constexpr std::array<ElementForm, 12> element_forms{
    {{sizeof(Numbers), widened<Numbers>}..., {1, nullptr}, {0, nullptr}}};

const ElementForm& form_of(Values::Type type) {
  return element_forms<std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t, std::uint32_t,
                       std::int64_t, std::uint64_t, float, double>.at(static_cast<std::size_t>(type));
}

template <class Range>
std::vector<std::byte> bytes_of(const Range& range) {
  const auto bytes = std::as_bytes(std::span(range));
  return {bytes.begin(), bytes.end()};
}

}  // namespace

Values::Values(Type type, std::size_t count)
    : type_(type), bytes_(count * form_of(type).bytes), strings_(type == Type::strings ? count : 0) {}
Values::Values(const std::string& text) : type_(Type::characters), bytes_(bytes_of(text)) {}
Values::Values(const std::vector<double>& numbers) : type_(Type::f64), bytes_(bytes_of(numbers)) {}
Values::Values(const std::vector<int>& numbers) : type_(Type::i32), bytes_(bytes_of(numbers)) {}

std::size_t Values::width(Type type) { return form_of(type).bytes; }

std::size_t Values::size() const {
  return type_ == Type::strings ? strings_.size() : bytes_.size() / form_of(type_).bytes;
}

std::vector<double> Values::numbers() const {
  return is_numeric() ? form_of(type_).widen(data(), size()) : std::vector<double>();
}

std::string Values::text() const {
  if (type_ != Type::characters || bytes_.empty()) return joined(strings_, "\n");
  const std::string_view all(static_cast<const char*>(data()), size());
  return std::string(all.substr(0, all.find('\0')));
}

void Values::append(const Values& other, std::size_t first, std::size_t count) {
  const auto add = [&](auto& to, const auto& from, std::size_t width) {
    const auto part = std::span(from).subspan(first * width, count * width);
    to.insert(to.end(), part.begin(), part.end());
  };
  add(bytes_, other.bytes_, form_of(type_).bytes);
  add(strings_, other.strings_, type_ == Type::strings ? 1 : 0);
}

void Values::assign(std::size_t index, const Values& other, std::size_t from) {
  if (type_ == Type::strings) {
    strings_[index] = other.strings_[from];
  } else {
    std::copy_n(&other.bytes_[from * width(type_)], width(type_), &bytes_[index * width(type_)]);
  }
}

const Values* Attributes::find(const std::string& name) const {
  const auto found = std::ranges::find(entries_, name, &Entry::first);
  return found == entries_.end() ? nullptr : &found->second;
}

std::string Attributes::text(const std::string& name) const {
  const Values* values = find(name);
  return values == nullptr ? "" : values->text();
}

std::vector<double> Attributes::numbers(const std::string& name) const {
  if (const Values* values = find(name); values != nullptr && values->is_numeric()) return values->numbers();
  const std::optional<double> spelled = real_number(text(name));
  return spelled ? std::vector{*spelled} : std::vector<double>();
}

std::string Attributes::word(const std::string& name) const { return lower_case(trimmed(text(name)).substr(0, 256)); }

void Attributes::set(const std::string& name, Values values) {
  const auto found = std::ranges::find(entries_, name, &Entry::first);
  if (found == entries_.end()) {
    entries_.emplace_back(name, std::move(values));
  } else {
    found->second = std::move(values);
  }
}

void Attributes::update(const Attributes& others) {
  for (const auto& [name, values] : others) set(name, values);
}

void Attributes::erase(const std::string& name) {
  erase_if([&](const std::string& other) { return other == name; });
}

void Attributes::erase_if(const std::function<bool(const std::string&)>& goes) {
  std::erase_if(entries_, [&](const Entry& entry) { return goes(entry.first); });
}

}  // namespace tesseral::cli
