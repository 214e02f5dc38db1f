#include "mpi/world.hpp"

#include <map>

namespace test {

namespace {

std::unique_ptr<Launcher> chosen_launcher;

}  // namespace

Launcher& launcher() { return *chosen_launcher; }
void set_launcher(std::unique_ptr<Launcher> chosen) { chosen_launcher = std::move(chosen); }

int world_rank() { return launcher().rank(); }
int world_size() { return launcher().size(); }
void barrier() { launcher().all_gather(0); }

ts::GroupOptions group_options() {
  const char* chosen = std::getenv("TESSERAL_TEST_TRANSPORT");
  const std::string transport = chosen != nullptr ? chosen : "";
  ts::GroupOptions options{.device = test_device(), .timeout = 120};
  options.lend_arrays = transport == "lending";
  if (!transport.empty() && !options.lend_arrays)
    options.transport = transport == "nccl" ? ts::TransportKind::nccl : ts::TransportKind::mpi;
  return options;
}

ts::Group world(const ts::GroupOptions& options) { return launcher().open(options); }

std::vector<std::array<int, 2>> mesh_shapes() {
  std::vector<std::array<int, 2>> shapes;
  if (world_size() == 64) return {{8, 8}};
  for (int height = 1; height <= world_size(); ++height) {
    if (world_size() % height == 0) shapes.push_back({height, world_size() / height});
  }
  return shapes;
}

ts::Mesh mesh_of(const std::array<int, 2>& shape, const ts::Group& group) {
  return {group, {{"h", shape[0]}, {"w", shape[1]}}};
}

bool same_on_all_ranks(const std::string& text) {
  const std::uint64_t own = std::hash<std::string>()(text);
  return std::ranges::count(launcher().all_gather(own), own) == world_size();
}

bool matches_serial(const ts::ConstView& actual, const ts::ConstView& expected) {
  if (actual.device().is_cpu()) return same_bits(actual, expected);
  const bool single = actual.dtype() == DType::f32 || actual.dtype() == DType::c64;
  return relative_error(numbers(actual), numbers(expected)) <= bound(single ? DType::f32 : DType::f64);
}

ts::Tensor block_of(const ts::ConstView& whole, const ts::Layout& layout, double padding, ts::Device device,
                    const std::optional<std::vector<Index>>& levels) {
  const ts::Block block = layout.block();
  const int dims = layout.is_packed() ? 2 : layout.global_shape().size();
  ts::ConstView source = whole;
  ts::Tensor picked;
  if (levels) {
    picked = ts::Tensor(whole.slice(-3, 0, std::ssize(*levels)).shape(), whole.dtype());
    for (Index i = 0; i < std::ssize(*levels); ++i)
      ts::copy(whole.select(-3, (*levels)[i]), picked.view().select(-3, i));
    source = picked.view();
  } else if (layout.divides_levels()) {
    const ts::Block dealt = layout.levels(whole.shape()[-3]);
    source = whole.slice(-3, dealt.offset[0], dealt.count[0]);
  }
  ts::Tensor own = filled(padding, source.shape().first(whole.ndim() - dims).concat(block.stored), whole.dtype());
  ts::View target = own.view();
  if (layout.is_packed()) {
    for (const ts::OrderRun& run : layout.orders())
      ts::copy(source.select(-1, run.order).slice(-1, run.order, run.count), target.slice(-1, run.offset, run.count));
    return ts::Tensor::copy_of(own, device);
  }
  if (layout.is_segmented()) {
    // Rings of a reduced grid start where the segments of all ranks say.
    std::map<Index, Index> lengths;
    for (int rank = 0; rank < layout.ranks(); ++rank) {
      for (const ts::Segment& segment : layout.segments(rank)) lengths[segment.ring] += segment.count;
    }
    Index taken = 0;
    for (const ts::Segment& segment : layout.segments()) {
      Index before = 0;
      for (Index ring = 0; dims == 1 && ring < segment.ring; ++ring) before += lengths[ring];
      const ts::ConstView ring = dims == 2 ? source.select(-2, segment.ring) : source;
      ts::copy(ring.slice(-1, before + segment.first, segment.count), target.slice(-1, taken, segment.count));
      taken += segment.count;
    }
    return ts::Tensor::copy_of(own, device);
  }
  for (int dim = -dims; dim < 0; ++dim) {
    source = source.slice(dim, block.offset[dim], block.count[dim]);
    target = target.slice(dim, 0, block.count[dim]);
  }
  ts::copy(source, target);
  return ts::Tensor::copy_of(own, device);
}

ts::Partition lopsided(Index extent, int parts) {
  std::vector<Index> counts(parts);
  for (int part = parts - 1; part > 0; --part)
    extent -= counts[part] = part == 1 && parts > 2 ? 0 : (2 * extent + 2) / 3;
  counts[0] = extent;
  return ts::Partition::from_counts(counts);
}

template <class Sht>
void check_serial_bits(Sht& sht, const ts::Shape& fields) {
  const ts::Device device = sht.mesh().group().device();
  Sht alone(sht.grid(), sht.spectrum(),
            {.dtype = sht.dtype(),
             .mode = sht.options().mode,
             .threads = 1,
             .table_limit = sht.options().table_limit,
             .legendre = sht.options().legendre,
             .iterations = sht.options().iterations});
  const Index levels = sht.coefficient_layout().divides_levels() ? fields[-1] : 0;
  for (const Op op : all_ops) {
    CAPTURE(op, to_string(fields));
    const ts::Tensor input = whole_noise(alone, op, leading_of<Sht>(fields));
    const ts::Tensor output = apply(sht, op, block_of(input, input_layout(sht, op), test::nan, device), levels);
    CHECK(matches_serial(output, block_of(apply(alone, op, input), output_layout(sht, op), 0, {})));
  }
}

template void check_serial_bits(ts::RealSHT&, const ts::Shape&);
template void check_serial_bits(ts::VectorSHT&, const ts::Shape&);

void for_each_mesh(const std::function<void(const ts::Mesh&)>& body) {
  const ts::Group group = world();
  for (const auto& shape : mesh_shapes()) {
    CAPTURE(shape);
    body(mesh_of(shape, group));
  }
}

}  // namespace test
