// JAX has no emulated GPU, so this plays XLA's part in a call of the handler for CUDA.

#include "../../python/xla/handlers.hpp"
#include "cuda_emulator/helpers.hpp"

using namespace test;
namespace xla = tesseral::xla;

namespace {

struct Host {
  cudaStream_t stream = nullptr;
  int allocations = 0;
  int releases = 0;
  std::string fault;
};

Host host;

xla::Api make_api() {
  xla::Api api{};
  api.make_fault = [](xla::FaultRequest* request) {
    host.fault = request->message;
    return reinterpret_cast<xla::Fault*>(&host);
  };
  api.get_stream = [](xla::Question<void*>* question) -> xla::Fault* {
    question->value = host.stream;
    return nullptr;
  };
  api.get_device = [](xla::Question<std::int32_t>* question) -> xla::Fault* {
    question->value = 1;
    return nullptr;
  };
  api.allocate = [](xla::Allocation* request) -> xla::Fault* {
    ++host.allocations;
    cudaMalloc(&request->data, request->bytes);
    return nullptr;
  };
  api.release = [](xla::Release* request) -> xla::Fault* {
    ++host.releases;
    cudaStreamSynchronize(host.stream);
    cudaFree(request->data);
    return nullptr;
  };
  return api;
}

/// Returns whether it succeeded.
bool call_handler(const std::string& plan, const std::string& operation, ts::Tensor& input, ts::Tensor& output) {
  std::array extents{input.shape(), output.shape()};
  const auto buffer_of = [](ts::Tensor& tensor, ts::Shape& shape) {
    return xla::Buffer{
        {}, tensor.dtype() == DType::f32 ? xla::f32 : xla::c64, tensor.view().data(), shape.size(), &shape[0]};
  };
  std::array buffers{buffer_of(input, extents[0]), buffer_of(output, extents[1])};
  std::array<xla::Text, 4> texts{
      {{"operation", 9}, {"plan", 4}, {operation.data(), operation.size()}, {plan.data(), plan.size()}}};
  std::array listed_buffers{buffers.data(), &buffers[1]};
  std::array listed_texts{texts.data(), &texts[1], &texts[2], &texts[3]};
  const xla::Api api = make_api();
  xla::CallFrame frame{{},
                       &api,
                       nullptr,
                       3,
                       {{}, 1, nullptr, listed_buffers.data()},
                       {{}, 1, nullptr, &listed_buffers[1]},
                       {{}, 2, nullptr, listed_texts.data(), &listed_texts[2]}};
  return xla::run_on_gpu(&frame) == nullptr;
}

}  // namespace

TEST_CASE("XLA's handler works on XLA's GPU and stream, and in its memory", "[xla]") {
  const ts::Device gpu = ts::Device::cuda(1);
  cudaSetDevice(1);
  cudaStreamCreateWithFlags(&host.stream, cudaStreamNonBlocking);
  ts::RealSHT on_cpu(ts::Grid::gauss(8, 16), ts::Spectrum::triangular(7), {.dtype = DType::f32});
  xla::add_recipe("scalars", {on_cpu.grid(), on_cpu.spectrum(), on_cpu.options()});
  for (const auto& [op, name] : {std::pair(Op::analysis, "analysis"), {Op::synthesis, "synthesis"}}) {
    const ts::Tensor given = whole_noise(on_cpu, op, {2, 3});
    const ts::Tensor expected = apply(on_cpu, op, given);
    ts::Tensor input = ts::Tensor::copy_of(given, gpu);
    ts::Tensor output(expected.shape(), expected.dtype(), gpu);
    REQUIRE(call_handler("scalars", name, input, output));
    CHECK(relative_error(numbers(output), numbers(expected)) < bound(DType::f32));
    CHECK(!call_handler("unknown", name, input, output));
    CHECK(host.fault.find("another process") != std::string::npos);
  }
  CHECK(host.allocations == 2);
  CHECK(host.releases == 2);
}
