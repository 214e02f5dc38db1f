#include "text.hpp"

#include <utf8proc.h>

#include <cctype>
#include <charconv>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <nlohmann/json.hpp>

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

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  for (std::size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
    end = text.find(separator, start);
    parts.push_back(trimmed(text.substr(start, end - start)));
  }
  return parts;
}

std::string composed(const std::string& text) {
  const std::unique_ptr<void, void (*)(void*)> result(
      utf8proc_NFC(reinterpret_cast<const utf8proc_uint8_t*>(text.c_str())), std::free);
  return result ? static_cast<const char*>(result.get()) : text;
}

std::optional<double> real_number(const std::string& text) {
  const std::string digits = trimmed(text);
  const char* end = digits.data() + digits.size();
  double value = 0;
  const auto read = std::from_chars(digits.data() + (digits.starts_with('+') ? 1 : 0), end, value);
  if (read.ec != std::errc() || read.ptr != end) return std::nullopt;
  return value;
}

std::string distinct_name(const std::string& name, const std::function<bool(const std::string&)>& is_taken) {
  std::string candidate = name;
  for (int number = 2; is_taken(candidate); ++number) candidate = name + "_" + std::to_string(number);
  return candidate;
}

std::string printable(const std::string& text, std::string_view kept) {
  using nlohmann::json;
  // The JSON library replaces what is not UTF-8.
  const std::string valid = json::parse(json(text).dump(-1, ' ', false, json::error_handler_t::replace));
  std::string shown;
  for (std::string_view rest = valid; !rest.empty();) {
    const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(rest[at]); };
    std::size_t length = 1;
    if ((byte(0) < 0x20 || byte(0) == 0x7f) && kept.find(rest[0]) == std::string::npos) {
      shown += formatted("\\u%04x", byte(0));
    } else if (byte(0) == 0xc2 && byte(1) < 0xa0) {
      shown += formatted("\\u%04x", byte(1));
      length = 2;
    } else if (rest.starts_with("\uFFFE") || rest.starts_with("\uFFFF")) {
      shown += rest.starts_with("\uFFFE") ? "\\ufffe" : "\\uffff";
      length = 3;
    } else {
      shown += rest[0];
    }
    rest.remove_prefix(length);
  }
  return shown;
}

std::string formatted(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  std::string text(std::max(0, std::vsnprintf(nullptr, 0, format, arguments)), '\0');
  va_end(arguments);
  va_start(arguments, format);
  std::vsnprintf(text.data(), text.size() + 1, format, arguments);
  va_end(arguments);
  return text;
}

}  // namespace tesseral::cli
