#include "mpi/world.hpp"

namespace test {

int world_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

int world_size() {
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size;
}

ts::GroupOptions group_options() {
  const char* chosen = std::getenv("TESSERAL_TEST_TRANSPORT");
  const std::string transport = chosen != nullptr ? chosen : "";
  ts::GroupOptions options{.device = test_device(), .timeout = 120};
  if (!transport.empty()) options.transport = transport == "nccl" ? ts::TransportKind::nccl : ts::TransportKind::mpi;
  return options;
}

ts::Group world(const ts::GroupOptions& options) { return ts::from_mpi(MPI_COMM_WORLD, options); }

std::vector<std::array<int, 2>> mesh_shapes() {
  std::vector<std::array<int, 2>> shapes;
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
  std::vector<std::uint64_t> all(world_size());
  MPI_Allgather(&own, 1, MPI_UINT64_T, all.data(), 1, MPI_UINT64_T, MPI_COMM_WORLD);
  return std::ranges::count(all, own) == world_size();
}

bool matches_serial(const ts::ConstView& actual, const ts::ConstView& expected) {
  if (actual.device().is_cpu()) return same_bits(actual, expected);
  const bool single = actual.dtype() == DType::f32 || actual.dtype() == DType::c64;
  return relative_error(numbers(actual), numbers(expected)) <= bound(single ? DType::f32 : DType::f64);
}

ts::Tensor block_of(const ts::ConstView& whole, const ts::Layout& layout, double padding, ts::Device device) {
  const ts::Block block = layout.block();
  ts::Tensor own = filled(padding, whole.shape().first(whole.ndim() - 2).concat(block.stored), whole.dtype());
  ts::copy(whole.slice(-2, block.offset[0], block.count[0]).slice(-1, block.offset[1], block.count[1]),
           own.view().slice(-2, 0, block.count[0]).slice(-1, 0, block.count[1]));
  return ts::Tensor::copy_of(own, device);
}

}  // namespace test
