#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tesseral::cli {

std::string lower_case(std::string text);
/// Without the white space around it.
std::string trimmed(std::string text);
std::string joined(const std::vector<std::string>& parts, const char* between = ", ");
/// The number that the whole text spells, if any.
std::optional<double> real_number(const std::string& text);

/// What printf would print.
[[gnu::format(printf, 1, 2)]] std::string formatted(const char* format, ...);

}  // namespace tesseral::cli
