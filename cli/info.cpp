#include "commands.hpp"
#include "files/coefficient_file.hpp"
#include "files/grid_file.hpp"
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

Json describe_file(const Options& options) {
  const NetcdfFile file(options.input);
  if (is_coefficient_file(file)) {
    const CoefficientFile coefficients(file, options.variables);
    return {{"contents", "coefficients"},
            {"spectrum", to_json(coefficients.spectrum())},
            {"source_grid", to_json(coefficients.source_grid().grid)},
            {"variables", names_of(coefficients.variables())}};
  }
  const GridFile fields(file, options.variables);
  Json facts{{"contents", "fields"},
             {"grid", to_json(fields.grid())},
             {"longitude_order", fields.stored().longitude_order()},
             {"cyclic_column", fields.stored().repeat.has_value()},
             {"max_exact_truncation", fields.grid().max_exact_truncation()},
             {"variables", names_of(fields.variables())}};
  for (const FieldVariable& variable : fields.variables()) {
    for (const Dimension& dimension : variable.leading())
      facts["leading_dimensions"][dimension.name] = dimension.length;
  }
  if (const auto winds = find_winds(file, fields.variables()); !winds.empty()) facts["winds"] = winds;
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
  const Json facts =
      job.from_root([&] { return job.options().input.empty() ? describe_build(job) : describe_file(job.options()); });
  std::string lines;
  for (const auto& fact : facts.items()) lines += formatted("%-25s ", fact.key().c_str()) + plain(fact.value()) + '\n';
  job.print(facts, lines);
}

}  // namespace tesseral::cli
