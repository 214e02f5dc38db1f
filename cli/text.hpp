#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace tesseral::cli {

std::string lower_case(std::string text);
/// Without the white space around it.
std::string trimmed(std::string text);
std::string joined(const std::vector<std::string>& parts, const char* between = ", ");
/// The parts between the separators, without the white space around them.
std::vector<std::string> split(const std::string& text, char separator);
/// With accents composed, as netCDF stores names. What is not UTF-8 stays as it is.
std::string composed(const std::string& text);
/// The number that the whole text spells, if any.
std::optional<double> real_number(const std::string& text);

/// The name, or the first of name_2, name_3 and so on that is not taken.
std::string distinct_name(const std::string& name, const std::function<bool(const std::string&)>& is_taken);
/// Valid UTF-8 that a terminal or an XML reader shows and does not obey. Control characters, but for those `kept`, are
/// spelled out, as \u001b.
std::string printable(const std::string& text, std::string_view kept = {});

/// What printf would print.
[[gnu::format(printf, 1, 2)]] std::string formatted(const char* format, ...);

}  // namespace tesseral::cli
