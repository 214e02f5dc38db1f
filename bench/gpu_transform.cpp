// Usage: gpu_transform KIND NLAT NLON TRUNCATION MAX_ORDER FIELDS f32|f64 [winds]
// Times the transform on one GPU with device events: as plain calls, with TF32, as a CUDA graph and by stage. Beside
// each stage stands its floor, at the speed of a plain copy on this GPU. Prints one JSON object.

#include <cuda_runtime_api.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>

#include "arrays.hpp"
#include "gpu_floor.hpp"
#include "operations.hpp"

namespace ts = tesseral;

namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

/// The median milliseconds of `work` on the stream, in runs of ten back to back, or of one if it is slow.
double median_ms(cudaStream_t stream, const std::function<void()>& work) {
  std::array<cudaEvent_t, 2> events{};
  for (cudaEvent_t& event : events) check(cudaEventCreate(&event));
  const auto time_of = [&](int calls) {
    float time = 0;
    check(cudaEventRecord(events[0], stream));
    for (int call = 0; call < calls; ++call) work();
    check(cudaEventRecord(events[1], stream));
    check(cudaEventSynchronize(events[1]));
    check(cudaEventElapsedTime(&time, events[0], events[1]));
    return time / static_cast<float>(calls);
  };
  work();
  const int calls = time_of(1) < 10 ? 10 : 1;
  std::vector<double> times(21);
  for (double& time : times) time = time_of(calls);
  for (cudaEvent_t event : events) check(cudaEventDestroy(event));
  return ts::cli::median(times);
}

double graph_ms(cudaStream_t stream, const std::function<void()>& work, const std::function<void()>& before_replays) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  work();
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&replay, graph, 0));
  before_replays();
  const double time = median_ms(stream, [&] { check(cudaGraphLaunch(replay, stream)); });
  check(cudaGraphExecDestroy(replay));
  check(cudaGraphDestroy(graph));
  return time;
}

double bytes_per_ms(cudaStream_t stream) {
  constexpr ts::Index bytes = ts::Index{1} << 30;
  const ts::Tensor source({bytes / 4}, ts::DType::f32, ts::Device::cuda(0));
  ts::Tensor target(source.shape(), source.dtype(), source.device());
  return 2.0 * bytes / median_ms(stream, [&] {
           check(cudaMemcpyAsync(target.view().data(), source.view().data(), bytes, cudaMemcpyDeviceToDevice, stream));
         });
}

double relative_error(const ts::ConstView& actual, const ts::ConstView& expected) {
  const std::vector<double> found = ts::cli::reals_of(actual);
  const std::vector<double> wanted = ts::cli::reals_of(expected);
  const auto squared_difference = [](double a, double b) { return (a - b) * (a - b); };
  return std::sqrt(
      std::inner_product(found.begin(), found.end(), wanted.begin(), 0.0, std::plus(), squared_difference) /
      ts::cli::dot(expected, expected));
}

nlohmann::json measure(const ts::Grid& grid, const ts::Spectrum& spectrum, ts::Index fields, ts::DType dtype,
                       bool winds) {
  const ts::Device gpu = ts::Device::cuda(0);
  const ts::Mesh mesh(ts::Group::self({.device = gpu}), {{"h", 1}, {"w", 1}});
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  const auto start = std::chrono::steady_clock::now();
  ts::cli::AnyTransform sht(winds, mesh, grid, spectrum, {.dtype = dtype});
  const ts::MemoryUse memory = sht->memory_use(fields);
  nlohmann::json report{{"setup_s", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()},
                        {"memory_mb", (memory.tables + memory.workspace) / 1'000'000}};
  const double rate = bytes_per_ms(stream);

  ts::cli::AnyTransform on_cpu(winds, ts::Mesh(ts::Group::self(), {{"h", 1}, {"w", 1}}), grid, spectrum,
                               sht->options());
  // A few fields are repeated, so that the CPU has little to do.
  const ts::Index distinct = std::gcd<ts::Index>(fields, 8);
  const ts::Shape leading{sht.components(), distinct};
  ts::Tensor input = ts::cli::random_tensor(leading.concat(on_cpu->grid_layout().global_shape()), dtype, 1);
  for (const bool forward : {true, false}) {
    const ts::cli::Operation& operation = forward ? ts::cli::analysis : ts::cli::synthesis;
    ts::Tensor expected = forward ? on_cpu->make_coefficients(leading) : on_cpu->make_grid(leading);
    on_cpu.run(operation, input, expected, {});
    const ts::Shape all{sht.components(), fields};
    ts::Tensor source = forward ? sht->make_grid(all) : sht->make_coefficients(all);
    ts::Tensor target = forward ? sht->make_coefficients(all) : sht->make_grid(all);
    const ts::Tensor repeated = ts::Tensor::copy_of(input, gpu);
    for (ts::Index first = 0; first < fields; first += distinct)
      ts::copy(repeated, source.view().slice(1, first, distinct));
    const ts::View last = target.view().slice(1, fields - distinct, distinct);
    const auto call = [&] { sht.run(operation, source, target, {.stream = stream}); };
    nlohmann::json& result = report[forward ? "analysis" : "synthesis"];
    result["tf32_ms"] =
        median_ms(stream, [&] { sht.run(operation, source, target, {.stream = stream, .allow_tf32 = true}); });
    result["ms"] = median_ms(stream, call);
    const double error = relative_error(last, expected);
    result["graph_ms"] = graph_ms(stream, call, [&] { ts::copy(ts::Tensor(last.shape(), last.dtype()), last); });
    // The mean of the two, so that a NaN in either shows.
    result["error"] = (error + relative_error(last, expected)) / 2;
    ts::Profile profile;
    for (int repeat = 0; repeat < 10; ++repeat) sht.run(operation, source, target, {stream, &profile});
    result["stages_ms"] = {100 * profile.fft, 100 * profile.legendre, 100 * profile.pack};
    const ts::bench::GpuFloor floor(grid, spectrum, dtype, all.elements(), forward);
    result["floors_ms"] = {floor.rings / rate, floor.sums / rate, floor.coefficients / rate};
    input = std::move(expected);
  }
  check(cudaStreamDestroy(stream));
  return report;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const auto number = [&](std::size_t i) { return std::stoll(arguments.at(i)); };
  const std::map<std::string, ts::GridKind> full{
      {"gauss", ts::GridKind::gauss}, {"lobatto", ts::GridKind::lobatto}, {"equiangular", ts::GridKind::equiangular}};
  const ts::Grid grid = arguments.at(0) == "octahedral" ? ts::Grid::octahedral(number(1) / 2)
                                                        : ts::Grid(full.at(arguments[0]), number(1), number(2));
  const ts::Spectrum spectrum = ts::Spectrum::trapezoidal(number(3), number(4));
  const std::map<std::string, ts::DType> dtypes{{"f32", ts::DType::f32}, {"f64", ts::DType::f64}};
  std::cout << measure(grid, spectrum, number(5), dtypes.at(arguments.at(6)), arguments.back() == "winds") << '\n';
} catch (const std::exception& error) {
  std::cerr << "gpu_transform: " << error.what() << '\n';
  return 1;
}
