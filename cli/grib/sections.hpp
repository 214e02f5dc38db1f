#pragma once

#include <array>
#include <cstddef>
#include <istream>
#include <string>
#include <string_view>
#include <vector>

// A GRIB 2 message may hold several fields, each of which repeats only the sections that change. ecCodes can take such
// a message apart, but it trusts the sections' lengths, and crashes or loops for ever on a damaged one.

namespace tesseral::cli {

/// The place of the edition in a message.
inline constexpr std::size_t edition_byte = 7;

/// The sections that make up one field, by their numbers. Only the local one, number 2, may be empty.
using FieldSections = std::array<std::string_view, 8>;

/// The fields of a whole message of edition 2. Throws an InputError unless its sections are in order and fill it.
std::vector<FieldSections> split_message(std::string_view message);
/// A message that has only that field.
std::string message_of(const FieldSections& field);

/// That of section 3, 4 or 5.
int template_number(const FieldSections& field, int section);
/// A message with the product of one, which says what it holds, when and at which level, and with the grid and the
/// values of the other. Both have one field and the same edition. In edition 1, `carrier` is below 8 MB and has no
/// bitmap.
std::string with_product_of(std::string_view product, std::string_view carrier);

/// Counts messages of either edition by their stated lengths alone, up to `enough`. ecCodes takes over a second for two
/// million.
std::ptrdiff_t count_messages(std::istream& stream, std::ptrdiff_t enough);

}  // namespace tesseral::cli
