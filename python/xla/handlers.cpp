#include "handlers.hpp"

#include <algorithm>
#include <list>
#include <map>
#include <mutex>
#include <numeric>
#include <variant>

#include "tesseral/error.hpp"
#include "tesseral/model_sht.hpp"
#include "tesseral/real_sht.hpp"
#include "tesseral/vector_sht.hpp"

namespace tesseral::xla {
namespace {

constexpr std::size_t workspace_alignment = 256;

/// A transform takes one call at a time, and on a GPU a call lasts until its stream has done the work.
struct Place {
  friend bool operator==(const Place&, const Place&) = default;

  const Recipe* recipe;
  Device device;
  void* stream = nullptr;
};

struct Worker {
  static Worker at(const Place& place) {
    const Recipe& recipe = *place.recipe;
    const Mesh mesh(Group::self({.device = place.device}), {{"h", 1}, {"w", 1}});
    if (recipe.has_winds) return {place, VectorSHT(mesh, recipe.grid, recipe.spectrum, recipe.options)};
    // Only this class takes real spectra.
    if (recipe.is_transposed) return {place, ModelSHT(mesh, recipe.grid, recipe.spectrum, recipe.options)};
    return {place, RealSHT(mesh, recipe.grid, recipe.spectrum, recipe.options)};
  }

  const Transform& any() const {
    return *std::visit([](const Transform& base) { return &base; }, transform);
  }
  Index workspace_bytes(Index fields) const { return any().memory_use(fields).workspace; }

  Place place;
  std::variant<RealSHT, VectorSHT, ModelSHT> transform;
};

/// XLA calls from several threads at once, so each call borrows a transform, or makes one.
class Workers {
 public:
  /// Never destroyed, since XLA's threads may still be at work when the process ends.
  static Workers& all() {
    static Workers& workers = *new Workers;
    return workers;
  }

  const Recipe& add(const std::string& plan, const Recipe& recipe) {
    const std::scoped_lock lock(mutex_);
    return recipes_.try_emplace(plan, recipe).first->second;
  }

  const Recipe& recipe_of(std::string_view plan) {
    const std::scoped_lock lock(mutex_);
    const auto found = recipes_.find(plan);
    if (found == recipes_.end())
      throw Error(Status::invalid_argument, "the function was traced in another process; trace it in this one first");
    return found->second;
  }

  template <class Work>
  void borrow(const Place& place, const Work& work) {
    std::list<Worker> own;
    std::unique_lock lock(mutex_);
    const auto found = std::ranges::find(idle_, place, &Worker::place);
    if (found != idle_.end()) own.splice(own.end(), idle_, found);
    lock.unlock();
    if (own.empty()) own.push_back(Worker::at(place));
    work(own.front());
    lock.lock();
    idle_.splice(idle_.begin(), own);
    if (idle_.size() > most_idle) own.splice(own.end(), idle_, std::prev(idle_.end()));
  }

 private:
  static constexpr std::size_t most_idle = 64;

  std::mutex mutex_;
  std::map<std::string, Recipe, std::less<>> recipes_;
  std::list<Worker> idle_;  ///< The last one used comes first.
};

std::string_view attribute(const CallFrame& frame, std::string_view name) {
  const auto text = [](const Text* given) { return std::string_view(given->data, given->size); };
  for (Index i = 0; i < frame.attributes.count; ++i) {
    if (text(frame.attributes.names[i]) == name) return text(frame.attributes.values[i]);
  }
  throw Error(Status::invalid_argument, "the call lacks the attribute " + std::string(name));
}

Index product_of(std::span<const Index> extents) {
  return std::accumulate(extents.begin(), extents.end(), Index{1}, std::multiplies());
}

/// A buffer as the library takes it, with all its fields along one dimension.
class Fields {
 public:
  Fields(const Buffer& buffer, const Place& place, bool is_grid)
      : has_levels_last_(place.recipe->is_transposed && !is_grid) {
    const Recipe& recipe = *place.recipe;
    const bool is_flat = is_grid ? recipe.grid.is_reduced() : recipe.options.layout != SpectralLayout::rectangular;
    const std::span<const Index> extents(buffer.extents, buffer.rank);
    const Shape field(extents.last(is_flat ? 1 : 2));
    const std::span leading = extents.first(extents.size() - field.size() - (recipe.has_winds ? 1 : 0));
    count = product_of(leading);
    const DType real = buffer.type == f32 || buffer.type == c64 ? DType::f32 : DType::f64;
    all_ = View(buffer.data, buffer.type == c64 || buffer.type == c128 ? complex_of(real) : real,
                Shape{count, recipe.has_winds ? 2 : 1}.concat(field), place.device);
    if (recipe.is_transposed) all_ = all_.transposed(-2, -1);
  }

  View component(Index number) const {
    const View one = all_.select(1, number);
    return has_levels_last_ ? one.transposed(0, 1).transposed(1, 2) : one;
  }

  Index count = 0;

 private:
  bool has_levels_last_;
  View all_;
};

template <class Sht, class... Arguments>
void operate(Sht& sht, std::string_view operation, const Arguments&... arguments) {
  if (operation == "analysis") return sht.analysis(arguments...);
  if (operation == "synthesis") return sht.synthesis(arguments...);
  if (operation == "adjoint_analysis") return sht.adjoint_analysis(arguments...);
  sht.adjoint_synthesis(arguments...);
}

/// `workspace_of(bytes)` gives at least so many, and room to align them.
template <class Workspace>
void transform(const CallFrame& frame, Device device, void* stream, const Workspace& workspace_of) {
  const Place place{&Workers::all().recipe_of(attribute(frame, "plan")), device, stream};
  const std::string_view operation = attribute(frame, "operation");
  const bool to_grid = operation == "synthesis" || operation == "adjoint_analysis";
  const Fields in(*frame.arguments.items[0], place, !to_grid);
  const Fields out(*frame.results.items[0], place, to_grid);
  if (in.count == 0) return;
  Workers::all().borrow(place, [&](Worker& worker) {
    const std::span<std::byte> room = workspace_of(worker.workspace_bytes(in.count));
    const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(room.data()) % workspace_alignment;
    const Execution how{.stream = stream,
                        .workspace = room.data() + skipped,
                        .workspace_bytes = static_cast<Index>(room.size() - skipped)};
    if (auto* scalars = std::get_if<RealSHT>(&worker.transform))
      return operate(*scalars, operation, in.component(0), out.component(0), how);
    if (auto* model = std::get_if<ModelSHT>(&worker.transform)) {
      const std::vector<FieldSet> sets{Scalars{(to_grid ? in : out).component(0), (to_grid ? out : in).component(0)}};
      return operate(*model, operation, sets, how);
    }
    operate(std::get<VectorSHT>(worker.transform), operation, in.component(0), in.component(1), out.component(0),
            out.component(1), how);
  });
}

/// One that XLA itself has made.
struct XlaFault {
  Fault* fault;
};

void check(Fault* fault) {
  if (fault != nullptr) throw XlaFault{fault};
}

/// Answers XLA's question about the handler, or runs `work` and reports its failure.
template <class Work>
Fault* handle(const CallFrame& frame, const Work& work) noexcept {
  if (const Extension* first = frame.head.extensions; first != nullptr && first->type == metadata_extension) {
    Metadata& metadata = *reinterpret_cast<const MetadataQuery*>(first)->metadata;
    metadata.version = {{sizeof(Version)}, 0, 1};
    metadata.traits = 0;
    return nullptr;
  }
  const auto report = [&](const char* message, int code) {
    FaultRequest request{{sizeof(FaultRequest)}, message, code};
    return frame.api->make_fault(&request);
  };
  try {
    work();
    return nullptr;
  } catch (const XlaFault& failed) {
    return failed.fault;
  } catch (const Error& error) {
    return report(error.what(), error.status() == Status::out_of_memory ? resource_exhausted : invalid_argument);
  } catch (const std::exception& error) {
    return report(error.what(), internal);
  }
}

}  // namespace

std::pair<Shape, Shape> add_recipe(const std::string& plan, const Recipe& recipe) {
  std::pair<Shape, Shape> shapes;
  Workers::all().borrow({&Workers::all().add(plan, recipe), Device::cpu()}, [&](const Worker& worker) {
    shapes = {worker.any().grid_layout().global_shape(), worker.any().coefficient_layout().global_shape()};
  });
  return shapes;
}

Index workspace_bytes(const std::string& plan, Index fields) {
  Index bytes = 0;
  Workers::all().borrow({&Workers::all().recipe_of(plan), Device::cpu()},
                        [&](const Worker& worker) { bytes = worker.workspace_bytes(fields); });
  return bytes + Index{workspace_alignment};
}

Fault* run_on_cpu(CallFrame* frame) noexcept {
  return handle(*frame, [&] {
    transform(*frame, Device::cpu(), nullptr, [&](Index /*bytes*/) {
      const Buffer& workspace = *frame->results.items[1];
      return std::span(static_cast<std::byte*>(workspace.data),
                       product_of({workspace.extents, workspace.extents + workspace.rank}));
    });
  });
}

Fault* run_on_gpu(CallFrame* frame) noexcept {
  Allocation taken{{sizeof(Allocation)}, frame->context, 0, 1, nullptr};
  Fault* const fault = handle(*frame, [&] {
    Question<void*> stream{{sizeof(stream)}, frame->context, nullptr};
    Question<std::int32_t> device{{sizeof(device)}, frame->context, 0};
    check(frame->api->get_stream(&stream));
    check(frame->api->get_device(&device));
    transform(*frame, Device::cuda(device.value), stream.value, [&](Index bytes) {
      taken.bytes = bytes + workspace_alignment;
      check(frame->api->allocate(&taken));
      return std::span(static_cast<std::byte*>(taken.data), taken.bytes);
    });
  });
  if (taken.data == nullptr) return fault;
  // XLA gives it out again only for later work on the same stream.
  Release release{{sizeof(Release)}, frame->context, taken.bytes, taken.data};
  Fault* const of_release = frame->api->release(&release);
  return fault != nullptr ? fault : of_release;
}

}  // namespace tesseral::xla
