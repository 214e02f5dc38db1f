#include "commands.hpp"
#include "files/input.hpp"
#include "files/json_forms.hpp"
#include "files/wind_pair.hpp"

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

Json describe_file(const Input& input) {
  if (const std::optional<Spectrum>& spectrum = input.spectrum()) {
    return {{"contents", "coefficients"},
            {"spectrum", to_json(*spectrum)},
            {"source_grid", to_json(input.grid())},
            {"variables", input.names()}};
  }
  const NetcdfFile& file = input.file();
  Json facts{{"contents", "fields"},
             {"grid", to_json(input.grid())},
             {"longitude_order", input.stored_grid().longitude_order()},
             {"cyclic_column", input.stored_grid().repeat.has_value()},
             {"max_exact_truncation", input.grid().max_exact_truncation()},
             {"variables", input.names()}};
  for (const FieldVariable& variable : input.variables()) {
    for (const Dimension& dimension : variable.leading())
      facts["leading_dimensions"][dimension.name] = dimension.length;
  }
  if (const auto winds = find_winds(file, input.variables()); !winds.empty()) facts["winds"] = winds;
  if (!file.groups().empty()) facts["unread_groups"] = file.groups();
  return facts;
}

std::string plain(const Json& value) {
  if (value.is_string()) return value;
  if (!value.is_structured()) return value.dump();
  std::string list;
  for (const auto& item : value.items())
    list += (list.empty() ? "" : ", ") + (value.is_object() ? item.key() + " " : "") + plain(item.value());
  return list;
}

}  // namespace

void info(const Job& job) {
  std::optional<Input> input;
  if (!job.options().input.empty()) input.emplace(job, Input::Contents::either);
  const Json facts = job.from_root([&] { return input ? describe_file(*input) : describe_build(job); });
  std::string lines;
  for (const auto& fact : facts.items()) lines += formatted("%-25s ", fact.key().c_str()) + plain(fact.value()) + '\n';
  job.print(facts, lines);
}

}  // namespace tesseral::cli
