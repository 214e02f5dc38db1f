#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace tesseral::cli {

/// The contents of an attribute or a small variable, in the type that its file gave it.
class Values {
 public:
  enum class Type { i8, u8, i16, u16, i32, u32, i64, u64, f32, f64, characters, strings };

  /// Zeros, or empty strings.
  Values(Type type, std::size_t count);
  Values(const std::string& text);
  Values(const char* text) : Values(std::string(text)) {}
  Values(const std::vector<double>& numbers);
  Values(const std::vector<int>& numbers);
  Values(double number) : Values(std::vector{number}) {}
  Values(int number) : Values(std::vector{number}) {}

  Type type() const { return type_; }
  /// The bytes of one number or character.
  static std::size_t width(Type type);
  bool is_numeric() const { return type_ < Type::characters; }
  std::size_t size() const;
  /// The elements of any type but `strings`.
  void* data() { return bytes_.data(); }
  const void* data() const { return bytes_.data(); }
  std::vector<std::string>& strings() { return strings_; }
  const std::vector<std::string>& strings() const { return strings_; }

  /// Empty unless they are numbers.
  std::vector<double> numbers() const;
  /// Empty if they are. Several strings become lines.
  std::string text() const;
  /// Adds some elements of values that have the same type.
  void append(const Values& other, std::size_t first, std::size_t count);
  /// Sets one element to one of such values.
  void assign(std::size_t index, const Values& other, std::size_t from);

  friend bool operator==(const Values&, const Values&) = default;

 private:
  Type type_;
  std::vector<std::byte> bytes_;
  std::vector<std::string> strings_;
};

/// Named values, in the order of their file.
class Attributes {
 public:
  using Entry = std::pair<std::string, Values>;

  Attributes() = default;
  Attributes(std::initializer_list<Entry> entries) : entries_(entries) {}

  const Values* find(const std::string& name) const;
  // An attribute that is missing is empty. A text may spell a number.
  std::string text(const std::string& name) const;
  std::vector<double> numbers(const std::string& name) const;
  /// The text in lower case, without the white space around it, and short enough for a regular expression.
  std::string word(const std::string& name) const;

  void set(const std::string& name, Values values);
  void update(const Attributes& others);
  void erase(const std::string& name);
  void erase_if(const std::function<bool(const std::string& name)>& goes);

  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

 private:
  std::vector<Entry> entries_;
};

}  // namespace tesseral::cli
