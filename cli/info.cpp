#include "commands.hpp"
#include "files/file_facts.hpp"

namespace tesseral::cli {
namespace {

std::string mpi_library() {
  const std::string all = mpi_version();
  return all.substr(0, all.find_first_of(",\n"));
}

std::string obstacle_to_cuda() {
  try {
    Group::self({.device = Device::cuda()});
    return {};
  } catch (const Error& error) {
    const std::string message = error.what();
    return message.substr(message.find(": ") + 2);
  }
}

Json describe_build(const Job& job) {
  const std::string cuda = obstacle_to_cuda();
  return {{"version", version()},
          {"instruction_set", job.world().instruction_set()},
          {"instruction_sets", instruction_sets()},
          {"back_ends", cuda.empty() ? Json{"cpu", "cuda"} : Json{"cpu"}},
          {"cuda", cuda.empty() ? "available" : cuda},
          {"transport", name(job.world().transport())},
          {"device", to_string(job.world().device())},
          {"threads", job.world().threads()},
          {"ranks", job.world().size()},
          {"mpi", mpi_library()}};
}

std::string plain(const Json& value) {
  if (value.is_string()) return printable(value);
  if (!value.is_structured()) return value.dump();
  std::string list;
  for (const auto& item : value.items()) {
    if (item.key().starts_with("ring_") && item.value().is_array()) continue;
    list += (list.empty() ? "" : ", ") + (value.is_object() ? printable(item.key()) + " " : "") + plain(item.value());
  }
  return list;
}

/// A line for each fact, and a paragraph for each of several grids.
std::string as_lines(const Json& facts) {
  std::string lines;
  for (const auto& fact : facts.items()) {
    if (fact.key() != "grids" && fact.key() != "coordinates")
      lines += formatted("%-25s ", fact.key().c_str()) + plain(fact.value()) + '\n';
  }
  const Json coordinates = facts.value("coordinates", Json::object());
  for (const auto& coordinate : coordinates.items())
    lines += formatted("  %-23s ", printable(coordinate.key()).c_str()) + plain(coordinate.value()) + '\n';
  for (const Json& grid : facts.value("grids", Json::array())) lines += '\n' + as_lines(grid);
  return lines;
}

}  // namespace

void info(const Job& job) {
  std::vector<std::string> warnings;
  const Json facts = job.from_root(
      [&] { return job.options().inputs.empty() ? describe_build(job) : describe_files(job.options(), warnings); });
  job.print(facts, as_lines(facts), warnings);
}

}  // namespace tesseral::cli
