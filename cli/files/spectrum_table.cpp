#include "files/spectrum_table.hpp"

#include <algorithm>
#include <numeric>
#include <regex>

#include "text.hpp"

namespace tesseral::cli {
namespace {

/// "degree", and then each column's name as `shown` gives it.
std::vector<std::string> headings(const std::vector<Series>& columns, std::string (*shown)(const std::string&)) {
  std::vector<std::string> names{"degree"};
  for (const Series& column : columns) {
    names.push_back(distinct_name(shown(column.name),
                                  [&](const std::string& name) { return std::ranges::count(names, name) > 0; }));
  }
  return names;
}

/// Many spreadsheets split a line at semicolons or tabs, whatever its quotes, so a cell may start after those too.
std::string inert_in_spreadsheet(const std::string& name) {
  static const std::regex formula(R"((^|[;\t\r\n])(?=[ "]*[-=+@]))");
  const std::string shown = printable(name, "\t\n\r");
  return (name.find_first_of("\t\r") == 0 ? "'" : "") + std::regex_replace(shown, formula, "$1'");
}

std::string csv_cell(const std::string& text) {
  if (text.find_first_of(",;\t\"\n\r") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

std::string table_cell(const std::string& text) { return formatted("  %16s", text.c_str()); }

}  // namespace

std::string spectrum_table(const std::vector<Series>& columns) {
  std::string table;
  for (const std::string& name : headings(columns, [](const std::string& text) { return printable(text); }))
    table += table.empty() ? name : table_cell(name);
  for (std::size_t l = 0; l < columns.at(0).values.size(); ++l) {
    table += formatted("\n%6zu", l);
    for (const Series& column : columns) table += table_cell(formatted("%.9e", column.values[l]));
  }
  table += "\n   sum";
  for (const Series& column : columns)
    table += table_cell(formatted("%.9e", std::accumulate(column.values.begin(), column.values.end(), 0.0)));
  table += "\n units";
  for (const Series& column : columns) table += table_cell(column.units.empty() ? "unknown" : printable(column.units));
  return table + '\n';
}

std::string spectrum_csv(const std::vector<Series>& columns) {
  std::string table;
  for (const std::string& name : headings(columns, inert_in_spreadsheet))
    table += (table.empty() ? "" : ",") + csv_cell(name);
  for (std::size_t l = 0; l < columns.at(0).values.size(); ++l) {
    table += "\n" + std::to_string(l);
    for (const Series& column : columns) table += formatted(",%.17g", column.values[l]);
  }
  return table + '\n';
}

}  // namespace tesseral::cli
