#include <cmath>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "source/links.hpp"
#include "source/time_units.hpp"

using namespace tesseral::cli;

namespace {

/// One unit after the origin is the origin of the same units a unit later.
void check_time_units(const std::string& units, const std::string& calendar) {
  const std::optional<TimeUnits> parsed = TimeUnits::parse(units, calendar);
  if (!parsed) return;
  const TimeUnits later{1, parsed->origin + parsed->unit};
  if (!(std::abs(parsed->convert(1, later)) < 1e-3)) std::abort();
}

void check_links(const std::string& link, const std::string& names) {
  Attributes attributes{{link, names}};
  const auto passes = [](const std::string& name) { return name.size() % 2 == 0; };
  prune_links(attributes, passes);
  if (!std::ranges::all_of(linked_names(attributes), passes)) std::abort();
}

void check_printable(const std::string& text) {
  const std::string shown = printable(text);
  const auto is_control = [](unsigned char letter) { return letter < 0x20 || letter == 0x7f; };
  // dump() throws on what is not UTF-8.
  if (nlohmann::json(shown).dump().empty() || std::ranges::any_of(shown, is_control) || printable(shown) != shown)
    std::abort();
}

}  // namespace

/// The input is a line with a calendar or an attribute's name, and then an attribute's text.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  const std::string input(data, size);
  const std::string first = input.substr(0, input.find('\n'));
  const std::string text = input.substr(std::min(size, first.size() + 1));
  check_time_units(text, first);
  check_links(first, text);
  check_printable(input);
  return 0;
}
