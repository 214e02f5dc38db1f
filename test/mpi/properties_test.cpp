#include "mpi/drawn_problems.hpp"

using namespace test;

namespace {

/// [..., l, m] coefficients without the parts that a transform ignores.
Numbers meaningful(const ts::Tensor& coefficients, Index first_degree) {
  Numbers values = numbers(coefficients);
  for (Index i = 0; i < std::ssize(values); ++i) {
    const Index m = i / 2 % coefficients.shape()[-1];
    const Index l = i / 2 / coefficients.shape()[-1] % coefficients.shape()[-2];
    if (m > l || l < first_degree || (m == 0 && i % 2 == 1)) values[i] = 0;
  }
  return values;
}

template <class Sht>
void check_draw(Draw& draw, const ts::Mesh& mesh) {
  constexpr bool has_winds = std::is_same_v<Sht, ts::VectorSHT>;
  const DrawnProblem problem(draw, mesh);
  const auto& [grid, is_exact, spectrum, options] = problem;
  const Index truncation = spectrum.truncation();
  const ts::Shape fields =
      draw.one_in(3) ? ts::Shape{draw.size(0, 3), draw.size(1, 5)} : ts::Shape{draw.size(1, draw.one_in(10) ? 70 : 12)};
  CAPTURE(has_winds, to_string(grid), truncation, spectrum.max_order(), is_exact, options.dtype, options.layout,
          to_string(fields));

  Sht sht(mesh, grid, spectrum, options);
  Sht alone = problem.alone<Sht>();
  std::vector<ts::Tensor> inputs;
  std::vector<Numbers> outputs;
  for (const Op op : all_ops) {
    CAPTURE(op);
    const ts::Tensor& whole =
        inputs.emplace_back(whole_noise(alone, op, leading_of<Sht>(fields), draw.between(0, 1 << 30)));
    const ts::Tensor serial = apply(alone, op, whole);
    outputs.push_back(numbers(serial));
    const ts::Tensor own = block_of(whole, input_layout(sht, op), test::nan, {});
    const ts::Tensor expected = block_of(serial, output_layout(sht, op), 0, {});
    const Strided input(draw, own.shape(), own.dtype());
    Strided output(draw, expected.shape(), expected.dtype());
    ts::copy(own, input.view());
    run(sht, op, input.view(), output.view());
    CHECK(same_bits(output.view(), expected));
    CHECK(output.kept_its_gaps());
  }
  for (const int op : {0, 2})
    check_transposes(numbers(inputs[op]), outputs[op], numbers(inputs[op + 1]), outputs[op + 1], bound(options.dtype));
  if (!is_exact || options.short_rings == ts::ShortRings::ectrans) return;
  const ts::Tensor back = apply(alone, Op::analysis, apply(alone, Op::synthesis, inputs[2]));
  // Two transforms, and for winds a derivative.
  const double tolerance = 2 * bound(options.dtype) * static_cast<double>(has_winds ? truncation + 1 : 1);
  CHECK(relative_error(numbers(back), meaningful(inputs[2], has_winds ? 1 : 0)) <= tolerance);
}

}  // namespace

RANKS_CASE("random transforms have the serial bits, exact adjoints and a round trip", "[properties]") {
  std::vector<ts::Mesh> meshes;
  for (const auto& shape : mesh_shapes()) meshes.push_back(mesh_of(shape));
  for_each_draw([&](Draw& draw) {
    const ts::Mesh mesh = draw.among(meshes);
    (draw.one_in(3) ? check_draw<ts::VectorSHT> : check_draw<ts::RealSHT>)(draw, mesh);
  });
}
