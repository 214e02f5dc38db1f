// What only the emulator can show of the CUDA back end: streams, transports, and faults of the device.

#include "cuda_emulator/helpers.hpp"
#include "mpi/layers.hpp"

using namespace test;

namespace {

/// The emulated NCCL needs ranks that are MPI's.
class HostOnMpi final : public ts::HostCommunicator {
 public:
  HostOnMpi() { MPI_Comm_dup(MPI_COMM_WORLD, &own_); }
  HostOnMpi(const HostOnMpi&) = delete;
  HostOnMpi& operator=(const HostOnMpi&) = delete;
  ~HostOnMpi() override { MPI_Comm_free(&own_); }

  int rank() const override { return world_rank(); }
  int size() const override { return world_size(); }

  Index start(int tag, std::span<const ts::HostMessage> sends, std::span<const ts::HostMessage> receives) override {
    std::vector<MPI_Request>& requests = batches_.emplace_back();
    for (const auto& [peer, data, bytes] : receives)
      MPI_Irecv(data, static_cast<int>(bytes), MPI_BYTE, peer, tag, own_, &requests.emplace_back());
    for (const auto& [peer, data, bytes] : sends) {
      MPI_Isend(data, static_cast<int>(bytes), MPI_BYTE, peer, tag, own_, &requests.emplace_back());
      longest_message = std::max(longest_message, bytes);
    }
    return std::ssize(batches_) - 1;
  }

  bool test(Index ticket, double /*patience*/) override {
    int done = 0;
    MPI_Testall(static_cast<int>(batches_[ticket].size()), batches_[ticket].data(), &done, MPI_STATUSES_IGNORE);
    return done != 0;
  }

  Index longest_message = 0;

 private:
  MPI_Comm own_ = MPI_COMM_NULL;
  std::vector<std::vector<MPI_Request>> batches_;
};

}  // namespace

TEST_CASE("each rank takes its node-local GPU, and the host's current device is kept", "[device]") {
  cudaSetDevice(7);
  const std::size_t before = emulator::device_bytes();
  {
    ts::RealSHT sht = small(world());
    CHECK(sht.mesh().group().device() == ts::Device::cuda(world_rank()));
    apply(sht, Op::analysis, sht.make_grid({2}));
    CHECK(ts::Tensor({1}, DType::f32, ts::Device::cuda()).device() == ts::Device::cuda(7));
    CHECK(numbers(ts::Tensor::copy_of(filled(3, {2}, DType::f32, ts::Device::cuda(5)), ts::Device::cuda(6))) ==
          Numbers{3, 3});
  }
  int current = 0;
  cudaGetDevice(&current);
  CHECK(current == 7);
  CHECK(emulator::device_bytes() == before);
  cudaSetDevice(0);
}

TEST_CASE("the members of an ensemble on one node take different GPUs", "[device]") {
  for (const int ranks : {1, 2}) {
    MPI_Comm member = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, world_rank() / ranks, 0, &member);
    CHECK(ts::from_mpi(member, group_options()).device() == ts::Device::cuda(world_rank()));
    MPI_Comm_free(&member);
  }
  // Ranks that inherit one number from an outer launcher.
  const Variable inherited("LOCAL_RANK", "0");
  CHECK(world().device() == ts::Device::cuda(world_rank()));
}

TEST_CASE("a GPU that is too old for the kernels is unavailable", "[device]") {
  const Variable volta("TESSERAL_EMULATED_CAPABILITY", "7");
  CHECK_REFUSED_TOGETHER(world(), unavailable, "compute capability 7");
}

TEST_CASE("NCCL is chosen only where each rank has its own GPU", "[device]") {
  CHECK(world().transport() == ts::TransportKind::nccl);
  CHECK_REFUSED_TOGETHER(world_with([](auto& options) { options.transport = ts::TransportKind::cuda_aware_mpi; }),
                         unavailable, "not CUDA-aware");
  const Variable two("TESSERAL_EMULATED_GPUS", "2");
  CHECK(world().transport() == ts::TransportKind::mpi);
  CHECK_REFUSED_TOGETHER(world_with([](auto& options) { options.transport = ts::TransportKind::nccl; }), unavailable,
                         "share a GPU");
  CHECK_REFUSED_TOGETHER(world_with([](auto& options) { options.device = ts::Device::cuda(2); }), unavailable, "cuda:2",
                         "0 to 1");
}

TEST_CASE("a mesh opens NCCL for an axis when that is first used", "[device]") {
  const ts::Group group = world();
  emulator::take_counts();
  const ts::Mesh mesh = mesh_of({2, 2}, group);
  ts::RealSHT sht = small(group);
  apply(sht, Op::analysis, sht.make_grid({1}));
  CHECK(emulator::take_counts().nccl_communicators == 0);
  ts::Tensor sum = filled(1, {3}, DType::f64, group.device());
  for (int call = 0; call < 2; ++call) all_reduce(mesh.group("w"), sum, sum);
  CHECK(numbers(sum) == Numbers{4, 4, 4});
  CHECK(emulator::take_counts().nccl_communicators == 1);
}

TEST_CASE("NCCL's own collectives serve wherever their sums have the bits of those in rank order", "[device]") {
  const ts::Group four = world();
  for (const ts::Group& group : {four, four.split(world_rank() / 2)}) {
    for (const DType dtype : {DType::c64, DType::i64}) {
      const ts::Sharding along{0, ts::Partition::balanced(8, group.size())};
      ts::Tensor whole({8}, dtype, group.device());
      ts::Tensor part({8 / group.size()}, dtype, group.device());
      emulator::take_counts();
      broadcast(group, whole, whole, 1);
      all_gather(group, part, whole, along);
      CHECK(emulator::take_counts().nccl_collectives == 2);
      all_reduce(group, whole, whole);
      reduce_scatter(group, whole, part, along);
      CHECK(emulator::take_counts().nccl_collectives == (group.size() == 2 || dtype == DType::i64 ? 2 : 0));
      group.synchronize();
    }
  }
}

TEST_CASE("on a host's communicator, a GPU's data goes through NCCL or through pinned memory", "[device]") {
  for (const ts::TransportKind transport : {ts::TransportKind::automatic, ts::TransportKind::host}) {
    ts::GroupOptions options = group_options();
    options.transport = transport;
    const auto host = std::make_shared<HostOnMpi>();
    ts::RealSHT sht = small(ts::from_host(host, options));
    const bool is_on_nccl = sht.mesh().group().transport() == ts::TransportKind::nccl;
    CHECK(is_on_nccl == (transport == ts::TransportKind::automatic));
    host->longest_message = 0;
    check_serial_bits(sht, {3});
    CHECK((host->longest_message <= 32) == is_on_nccl);
  }
}

TEST_CASE("without NCCL, ranks use MPI", "[no-nccl]") {
  CHECK(world().transport() == ts::TransportKind::mpi);
  CHECK_REFUSED_TOGETHER(world_with([](auto& options) { options.transport = ts::TransportKind::nccl; }), unavailable,
                         "NCCL is not installed");
}

TEST_CASE("the error says whether the driver or the device is missing", "[device]") {
  for (const auto& [count, cause] : {std::pair("0", "no CUDA device"), {"-1", "no CUDA driver"}}) {
    const Variable gpus("TESSERAL_EMULATED_GPUS", count);
    const Outcome outcome = outcome_of([] { world(); });
    CHECK(outcome.is(ts::Status::unavailable, {cause}));
  }
}

TEST_CASE("all work is ordered on the caller's stream", "[device]") {
  for (const ts::TransportKind transport : {ts::TransportKind::nccl, ts::TransportKind::mpi}) {
    const ts::Group group = world_with([&](auto& options) { options.transport = transport; });
    ts::RealSHT sht = small(group, {.workspace_limit = 150'000, .table_limit = 2000});
    const ts::RowParallelLinear row(group, Index{4} * 21, 21, {.feature_dim = 0});
    const ts::Parameters parameters = row.make_parameters(ts::Init::kaiming_uniform(1));
    const ts::Tensor x =
        noise(ts::Shape{21}.concat(sht.grid_layout().block().stored), DType::f64, world_rank(), group.device());
    cudaSetDevice(group.device().index());
    cudaStream_t own = nullptr;
    cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking);
    cudaSetDevice(0);
    std::vector<Numbers> results;
    for (cudaStream_t stream : {own, cudaStream_t{}}) {
      ts::Tensor mixed = sht.make_grid({21});
      ts::Tensor a = sht.make_coefficients({21});
      ts::Tensor y = sht.make_grid({21});
      row.forward(x, parameters, mixed, {stream});
      sht.analysis(mixed, a, {stream});
      all_reduce(group, a, a, {stream});
      sht.synthesis(a, y, {stream});
      // The default stream does not wait for the caller's, so it does not see the last stage yet.
      const Numbers early = numbers(y);
      group.synchronize({stream});
      results.push_back(numbers(y));
      CHECK((early == results.back()) == (stream != own));
    }
    CHECK(results[0] == results[1]);
    CHECK(dot(results[0], results[0]) > 0);
  }
}

TEST_CASE("a host pointer or a full device on one rank is an error on all", "[device]") {
  ts::RealSHT sht = small(world());
  const bool faulty = world_rank() == 2;
  ts::Tensor x = sht.make_grid({8});
  ts::Tensor a = sht.make_coefficients({8});
  const ts::Tensor on_host = ts::Tensor::copy_of(x);
  const ts::Tensor elsewhere = ts::Tensor::copy_of(x, ts::Device::cuda(7));
  const auto labelled = [&](const ts::Tensor& wrong) {
    return ts::ConstView((faulty ? wrong : x).view().data(), DType::f64, x.shape(), ts::Device::cuda());
  };
  CHECK_REFUSED_TOGETHER(sht.analysis(labelled(on_host), a), device_mismatch, "rank 2: grid points to host memory");
  CHECK_REFUSED_TOGETHER(sht.analysis(labelled(elsewhere), a), device_mismatch, "points to cuda:7");
  CHECK_REFUSED_TOGETHER(sht.analysis(faulty ? on_host : x, a), device_mismatch, "grid is on cpu");
  if (faulty) emulator::set_memory_limit(emulator::device_bytes());
  CHECK_REFUSED_TOGETHER(sht.analysis(x, a), out_of_memory, "rank 2", "device memory");
  CHECK_REFUSED_TOGETHER(ts::RealSHT(sht.mesh(), sht.grid(), sht.spectrum()), out_of_memory, "rank 2");
  CHECK_REFUSED_TOGETHER(ts::ColumnParallelLinear(sht.mesh().group(), 4, 4), out_of_memory, "rank 2");
  emulator::set_memory_limit(SIZE_MAX);
  CHECK(numbers(apply(sht, Op::analysis, x)) == numbers(a));
}

TEST_CASE("tables keep to their limit", "[device]") {
  const ts::RealSHT sht = small(world());
  const auto tables = [&](Index limit) {
    return ts::RealSHT(sht.mesh(), ts::Grid::gauss(256, 512), ts::Spectrum::triangular(255), {.table_limit = limit})
        .memory_use(0)
        .tables;
  };
  CHECK(tables(1 << 30) - tables(500'000) > 6'000'000);
}

TEST_CASE("NCCL's failures and timeouts surface at synchronize() and at the next call", "[device]") {
  for (const bool breaks : {true, false}) {
    const ts::Group group = world_with([](auto& options) {
      options.check_calls = false;
      options.timeout = 3;
    });
    ts::Tensor sum({4}, DType::f64, group.device());
    if (breaks) emulator::break_next_exchange();
    if (breaks || world_rank() != 2) {
      all_reduce(group, sum, sum);
      const ts::Status expected = breaks ? ts::Status::communication : ts::Status::timeout;
      CHECK(outcome_of([&] { group.synchronize(); }).is(expected, {"NCCL", "retired"}));
      CHECK(outcome_of([&] { all_reduce(group, sum, sum); }).is(expected, {"retired"}));
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }
}
