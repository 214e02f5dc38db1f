#include "text.hpp"

#include <array>
#include <cctype>
#include <charconv>
#include <cstdarg>
#include <cstdio>

namespace tesseral::cli {

std::string lower_case(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

std::string trimmed(std::string text) {
  text.erase(0, text.find_first_not_of(" \t\r\n"));
  text.erase(text.find_last_not_of(" \t\r\n") + 1);
  return text;
}

std::string joined(const std::vector<std::string>& parts, const char* between) {
  std::string text;
  for (const std::string& part : parts) text.append(&part == parts.data() ? "" : between).append(part);
  return text;
}

std::optional<double> real_number(const std::string& text) {
  const std::string digits = trimmed(text);
  const char* end = digits.data() + digits.size();
  double value = 0;
  const auto read = std::from_chars(digits.data() + (digits.starts_with('+') ? 1 : 0), end, value);
  if (read.ec != std::errc() || read.ptr != end) return std::nullopt;
  return value;
}

std::string formatted(const char* format, ...) {
  std::array<char, 1024> line{};
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(line.data(), line.size(), format, arguments);
  va_end(arguments);
  return line.data();
}

}  // namespace tesseral::cli
