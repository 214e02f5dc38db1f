#include <cstdlib>
#include <sstream>

#include "grib/sections.hpp"
#include "options.hpp"

using namespace tesseral::cli;

/// The input is a GRIB 2 message. Each of its fields makes a whole message with the same sections.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  std::istringstream stream(std::string(data, size));
  if (16 * static_cast<std::size_t>(count_messages(stream, 1000)) > size) std::abort();
  std::vector<FieldSections> fields;
  try {
    fields = split_message({data, size});
  } catch (const InputError&) {
    return 0;
  }
  if (data[edition_byte] != 2) return 0;
  for (const FieldSections& field : fields) {
    const std::string alone = message_of(field);
    const std::vector<FieldSections> again = split_message(alone);
    if (again.size() != 1 || !std::equal(field.begin() + 1, field.end(), again[0].begin() + 1)) std::abort();
    const std::string mixed = with_product_of(alone, message_of(fields[0]));
    const FieldSections both = split_message(mixed).at(0);
    if (both[4] != field[4] || both[7] != fields[0][7] || template_number(both, 3) != template_number(fields[0], 3))
      std::abort();
  }
  return 0;
}
