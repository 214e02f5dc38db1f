#include "grib/sections.hpp"

#include <limits>

#include "options.hpp"

namespace tesseral::cli {
namespace {

constexpr std::size_t indicator_bytes = 16;
constexpr std::string_view end_mark = "7777";

/// The numbers of the sections that may follow each one. After the data, a further field may start.
constexpr std::array<std::string_view, 8> successors{"\1", "\2\3", "\3", "\4", "\5", "\6", "\7", "\2\3\4"};
/// Each has its length and its number, and these have more before their templates.
constexpr std::array<std::size_t, 8> shortest_sections{16, 21, 5, 14, 9, 11, 6, 5};

[[noreturn]] void refuse_sections(const std::string& cause) { throw InputError("it is damaged: " + cause); }

std::size_t big_endian(std::string_view bytes) {
  std::size_t number = 0;
  for (const unsigned char byte : bytes) number = 256 * number + byte;
  return number;
}

}  // namespace

std::vector<FieldSections> split_message(std::string_view message) {
  if (message.size() < indicator_bytes + end_mark.size() || !message.ends_with(end_mark))
    refuse_sections("it has no end");
  std::vector<FieldSections> fields;
  FieldSections field{message.substr(0, indicator_bytes)};
  std::string_view bitmap;
  std::size_t number = 0;
  for (auto rest = message.substr(indicator_bytes, message.size() - indicator_bytes - end_mark.size());
       !rest.empty();) {
    if (rest.size() < 5 || successors[number].find(rest[4]) == std::string_view::npos)
      refuse_sections("section " + std::to_string(number) + " is not followed by the next");
    number = static_cast<unsigned char>(rest[4]);
    const std::size_t length = big_endian(rest.substr(0, 4));
    if (length < shortest_sections[number] || length > rest.size())
      refuse_sections("section " + std::to_string(number) + " claims " + std::to_string(length) + " bytes");
    field[number] = rest.substr(0, length);
    rest.remove_prefix(length);
    // The sixth byte of section 6 is 0 before a bitmap, and 254 if the latest one holds again.
    if (number == 6 && field[6][5] == '\0') bitmap = field[6];
    if (number == 6 && field[6][5] == '\xfe') field[6] = bitmap;
    if (number == 6 && field[6].empty()) refuse_sections("a field refers to a bitmap that is not there");
    if (number == 7) fields.push_back(field);
  }
  if (number != 7) refuse_sections("it ends after section " + std::to_string(number));
  return fields;
}

std::string message_of(const FieldSections& field) {
  std::string message;
  for (const std::string_view section : field) message += section;
  message += end_mark;
  for (std::size_t byte = 0; byte < 8; ++byte)
    message[indicator_bytes - 1 - byte] = static_cast<char>(message.size() >> 8 * byte);
  return message;
}

int template_number(const FieldSections& field, int section) {
  return static_cast<int>(big_endian(field.at(section).substr(section == 3 ? 12 : (section == 4 ? 7 : 9), 2)));
}

std::string with_product_of(std::string_view product, std::string_view carrier) {
  if (product.at(edition_byte) == 2) {
    FieldSections field = split_message(carrier).at(0);
    const FieldSections own = split_message(product).at(0);
    for (const int section : {0, 1, 2, 4}) field[section] = own[section];
    // The templates of grids start with the shape of the Earth. That of spherical harmonics has none.
    constexpr std::size_t shape_start = 14;
    constexpr std::size_t shape_bytes = 16;
    std::string grid(field[3]);
    if (template_number(own, 3) != 50 && template_number(field, 3) != 50 && own[3].size() >= shape_start + shape_bytes)
      grid.replace(shape_start, shape_bytes, own[3].substr(shape_start, shape_bytes));
    field[3] = grid;
    return message_of(field);
  }
  constexpr std::size_t start = 8;
  const auto end_of_product = [](std::string_view message) { return start + big_endian(message.substr(start, 3)); };
  std::string message(product.substr(0, end_of_product(product)));
  // These bytes of the product's section name the grid, list the further sections, and scale the values.
  for (const std::size_t byte : {6, 7, 26, 27}) message.at(start + byte) = carrier[start + byte];
  message += carrier.substr(end_of_product(carrier));
  for (std::size_t byte = 0; byte < 3; ++byte) message[6 - byte] = static_cast<char>(message.size() >> 8 * byte);
  return message;
}

std::ptrdiff_t count_messages(std::istream& stream, std::ptrdiff_t enough) {
  std::array<char, indicator_bytes> bytes{'G'};
  const std::string_view indicator(bytes.data(), bytes.size());
  std::ptrdiff_t count = 0;
  while (count < enough && stream.ignore(std::numeric_limits<std::streamsize>::max(), 'G').read(&bytes[1], 3)) {
    if (!indicator.starts_with("GRIB") || !stream.read(&bytes[4], indicator_bytes - 4)) continue;
    const bool is_first_edition = indicator[7] == 1;
    const std::size_t length = big_endian(is_first_edition ? indicator.substr(4, 3) : indicator.substr(9));
    stream.ignore(static_cast<std::streamsize>(std::max(length, indicator_bytes) - indicator_bytes));
    ++count;
  }
  return count;
}

}  // namespace tesseral::cli
