#include "job.hpp"

#include <iostream>
#include <limits>
#include <utility>

#include "commands.hpp"

namespace tesseral::cli {
namespace {

Group open_world(const Options& options) {
  GroupOptions group{.threads = options.threads, .instruction_set = options.instruction_set};
  if (options.device == "cpu") return ranks::open_world(group);
  try {
    group.device = Device::cuda();
    return ranks::open_world(group);
  } catch (const Error& error) {
    if (options.device != "auto" || error.status() != Status::unavailable) throw;
    group.device = Device::cpu();
    const Group world = ranks::open_world(group);
    if (world.rank() == 0) std::cerr << "tesseral: running on the CPU: " << error.what() << '\n';
    return world;
  }
}

// Names in files need not be valid UTF-8, and as ASCII they hold nothing that a terminal obeys.
std::string dump(const Json& object) { return object.dump(-1, ' ', true, Json::error_handler_t::replace); }

}  // namespace

int exit_status_of(const std::exception& error) {
  if (const auto* shared = dynamic_cast<const SharedFailure*>(&error)) return shared->exit_status();
  if (const auto* library = dynamic_cast<const Error*>(&error)) {
    const Status status = library->status();
    const bool refused = status == Status::invalid_argument || status == Status::limit_exceeded ||
                         status == Status::unavailable || status == Status::ranks_disagree;
    return refused ? exit_bad_input : exit_failed;
  }
  return dynamic_cast<const InputError*>(&error) != nullptr ? exit_bad_input : exit_failed;
}

Job::Job(Options options) : options_(std::move(options)), world_(open_world(options_)) {}

void Job::use_grid(const Grid& grid, std::shared_ptr<const StoredGrid> stored_on_root) {
  options_.grid = grid;
  options_.grid_template = std::move(stored_on_root);
}

Mesh Job::mesh() const {
  const auto sizes = options_.mesh.value_or(std::array{Axis::inferred, Axis::inferred});
  return {world_, {{"h", sizes[0]}, {"w", sizes[1]}}};
}

TransformOptions Job::transform_options(DType dtype, Index fields) const {
  return {.dtype = dtype,
          .mode = options_.mode.value_or(AnalysisMode::exact),
          .layout = options_.layout,
          .split = options_.split,
          .expected_fields = fields,
          .ownership = options_.ownership,
          .legendre = options_.legendre,
          .iterations = static_cast<int>(options_.iterations.value_or(0))};
}

void Job::together(const std::function<void()>& work) const {
  std::string failure;
  try {
    work();
  } catch (const std::bad_alloc&) {
    failure = static_cast<char>(exit_failed) + std::string("out of memory");
  } catch (const std::exception& error) {
    failure = static_cast<char>(exit_status_of(error)) + std::string(error.what());
  }
  const auto first = static_cast<int>(-ranks::maximum(failure.empty() ? -world_.size() : -world_.rank()));
  if (first == world_.size()) return;
  ranks::broadcast(failure, first);
  throw SharedFailure(failure[0], failure.substr(1));
}

void Job::on_root(const std::function<void()>& work) const {
  together([&] {
    if (is_root()) work();
  });
}

Json Job::from_root(const std::function<Json()>& work) const {
  std::string result;
  on_root([&] { result = dump(work()); });
  ranks::broadcast(result, 0);
  return Json::parse(result);
}

void Job::print(Json object, const std::string& lines, const std::vector<std::string>& warnings) const {
  on_root([&] {
    for (const std::string& warning : warnings) std::cerr << "tesseral: warning: " + printable(warning) + '\n';
    if (!warnings.empty()) object["warnings"] = warnings;
    std::cout << (options_.json ? dump(object) + '\n' : lines) << std::flush;
    if (!std::cout) throw std::runtime_error("cannot write to standard output");
  });
}

std::string mesh_name(const Mesh& mesh) { return formatted("%dx%d", mesh.axes()[0].size, mesh.axes()[1].size); }

std::string describe(const Transform& sht, Index fields, bool winds) {
  const Group& group = sht.mesh().group();
  const std::string where = group.device().is_cpu()
                                ? formatted("%s, %d thread%s a rank", group.instruction_set().c_str(), group.threads(),
                                            group.threads() == 1 ? "" : "s")
                                : "cuda";
  return std::to_string(fields) + (winds ? " wind pair" : " field") + (fields == 1 ? "" : "s") + " of " +
         name(sht.dtype()) + " on " + to_string(sht.grid()) + ", degrees 0-" +
         std::to_string(sht.spectrum().truncation()) + ", orders 0-" + std::to_string(sht.spectrum().max_order()) +
         (sht.coefficient_layout().is_packed() ? std::string(", ") + name(sht.options().layout) : "") +
         (sht.grid_layout().is_segmented() ? ", equal regions" : "") +
         (sht.options().legendre == LegendreMethod::butterfly ? ", butterfly" : "") + "; mesh " +
         mesh_name(sht.mesh()) + "; " + where;
}

}  // namespace tesseral::cli
