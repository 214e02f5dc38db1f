#include "support/steps.hpp"

#include <list>
#include <numeric>

#include "mpi/drawn_problems.hpp"

using namespace test;

namespace {

/// How one rank keeps one set's arrays.
struct ArrayForms {
  Index block_length = 0;  ///< 0 if they are not blocked.
  Index spare_blocks = 0;
  bool level_last = false;
};

ts::ConstView dimension_moved(ts::ConstView view, int from, int to) {
  for (const int step = to > from ? 1 : -1; from != to; from += step) view = view.transposed(from, from + step);
  return view;
}

/// This rank's grid array, with `tail` after the last point of its blocks.
ts::Tensor grid_array(const ts::Tensor& whole, const ts::Layout& layout, const ArrayForms& forms, double padding,
                      double tail) {
  ts::Tensor own = block_of(whole, layout, padding, {});
  if (forms.block_length == 0) return own;
  const ts::Block block = layout.block();
  ts::ConstView owned = own.view();
  for (int dim = -block.count.size(); dim < 0; ++dim) owned = owned.slice(dim, 0, block.count[dim]);
  const ts::Shape leading = own.shape().first(owned.ndim() - block.count.size());
  const Index points = block.count.elements();
  const Index blocks = (points + forms.block_length - 1) / forms.block_length + forms.spare_blocks;
  Numbers values;
  const Numbers all = numbers(owned);
  for (Index field = 0; field < leading.elements(); ++field) {
    values.insert(values.end(), all.begin() + field * points, all.begin() + (field + 1) * points);
    values.resize((field + 1) * blocks * forms.block_length, tail);
  }
  const ts::Tensor by_field = tensor(values, leading.concat({blocks, forms.block_length}), own.dtype());
  return ts::Tensor::copy_of(dimension_moved(by_field, leading.size(), 0));
}

ts::Tensor spectral_array(const ts::Tensor& whole, const ts::Transform& sht, const SetShape& shape,
                          const ArrayForms& forms, double padding) {
  std::optional<std::vector<Index>> levels;
  if (!shape.owners.empty()) levels.emplace();
  for (Index level = 0; level < std::ssize(shape.owners); ++level) {
    if (shape.owners[level] == sht.mesh().coordinate("w")) levels->push_back(level);
  }
  ts::Tensor own = block_of(whole, sht.coefficient_layout(), padding, {}, levels);
  if (!forms.level_last) return own;
  ts::Shape doubled = own.shape();
  doubled[-1] *= 2;
  const ts::Tensor reals = tensor(numbers(own), doubled, sht.dtype());
  const int last = doubled.size() - 1;
  return ts::Tensor::copy_of(dimension_moved(reals, shape.leading.size() > 0 ? shape.leading.size() - 1 : last, last));
}

/// The relative error over all ranks, as the promise has it. One rank may hold a single coefficient that nearly
/// cancels.
double whole_array_error(const ts::ConstView& own, const ts::ConstView& expected) {
  const Numbers wanted = numbers(expected);
  Numbers errors = numbers(own);
  std::ranges::transform(errors, wanted, errors.begin(), std::minus());
  const auto norm = [](const Numbers& part) {
    const Numbers squares = of_all_ranks(dot(part, part));
    return std::sqrt(std::accumulate(squares.begin(), squares.end(), 0.0));
  };
  const double error = norm(errors);
  const double size = norm(wanted);
  return error == 0 ? 0 : error / size;
}

/// Runs a step on this rank's arrays in random forms, and holds each output against the serial one.
void check_step(Draw& draw, ts::ModelSHT& sht, Op op, const std::vector<SetShape>& shapes,
                const std::vector<SetFields>& serial) {
  struct Result {
    std::string name;
    ts::View view;
    ts::Tensor expected;
  };
  const ts::Device device = sht.mesh().group().device();
  std::list<Strided> on_host;
  std::list<ts::Tensor> on_device;
  std::vector<Result> results;
  std::vector<ts::FieldSet> sets;
  for (std::size_t set = 0; set < shapes.size(); ++set) {
    const ArrayForms forms{draw.one_in(3) ? 0 : draw.size(1, 70), draw.one_in(5) ? 1 : 0, draw.one_in(2)};
    const bool is_strided = device.is_cpu() && draw.one_in(3);
    const auto own = [&](const std::string& name, bool on_grid, double padding, double tail) {
      const ts::Tensor& whole = serial[set].at(name);
      return on_grid ? grid_array(whole, sht.grid_layout(), forms, padding, tail)
                     : spectral_array(whole, sht, shapes[set], forms, padding);
    };
    const auto keep = [&](const ts::Tensor& values) -> ts::View {
      if (!is_strided) return on_device.emplace_back(ts::Tensor::copy_of(values, device)).view();
      const ts::View view = on_host.emplace_back(draw, values.shape(), values.dtype()).view();
      ts::copy(values, view);
      return view;
    };
    std::map<std::string, ts::View> views;
    for (const std::string& name : shapes[set].inputs(op))
      views[name] = keep(own(name, !to_grid(op), test::nan, test::nan));
    for (const std::string& name : shapes[set].outputs(op)) {
      constexpr double untouched = 0.125;
      ts::Tensor expected = own(name, to_grid(op), 0, untouched);
      views[name] = keep(filled(untouched, expected.shape(), expected.dtype()));
      results.push_back({name + " of set " + std::to_string(set), views[name], std::move(expected)});
    }
    sets.push_back(make_set(shapes[set], views, forms.block_length > 0));
  }
  run(sht, op, sets);
  for (const Result& result : results) {
    CAPTURE(result.name);
    if (device.is_cpu()) {
      CHECK(same_bits(result.view, result.expected));
    } else {
      CHECK(whole_array_error(result.view, result.expected) <= bound(sht.dtype()));
    }
  }
  for (Strided& array : on_host) CHECK(array.kept_its_gaps());
}

std::vector<SetShape> draw_sets(Draw& draw, const ts::Transform& sht) {
  const bool has_poles =
      std::ranges::any_of(sht.grid().latitudes(), [](double north) { return std::abs(north) == 90; });
  const bool by_level = sht.coefficient_layout().divides_levels();
  std::vector<SetShape> shapes(draw.size(1, 5));
  for (SetShape& shape : shapes) {
    shape.winds = draw.one_in(2);
    shape.derivatives = draw.one_in(2) && !(shape.winds && has_poles);
    shape.spectra_on_grid = {draw.one_in(2), draw.one_in(2)};
    if (draw.one_in(4)) shape.leading.push_back(draw.size(0, 3));
    if (by_level || !draw.one_in(8)) shape.leading.push_back(draw.size(1, draw.one_in(8) ? 40 : 9));
    if (by_level && !draw.one_in(4)) shape.owners.resize(shape.leading[-1]);
    for (int& owner : shape.owners) owner = static_cast<int>(draw.between(0, sht.mesh().size("w") - 1));
  }
  return shapes;
}

/// All inputs or all outputs of a step, end to end.
Numbers side_of(const std::vector<SetShape>& shapes, const std::vector<SetFields>& step, Op op, bool outputs) {
  Numbers all;
  for (std::size_t set = 0; set < shapes.size(); ++set) {
    for (const std::string& name : outputs ? shapes[set].outputs(op) : shapes[set].inputs(op)) {
      for (const double value : numbers(step[set].at(name))) all.push_back(value);
    }
  }
  return all;
}

}  // namespace

RANKS_CASE("random steps on a model's arrays have the serial bits and exact adjoints", "[properties][steps]") {
  std::vector<ts::Mesh> meshes;
  for (const auto& shape : mesh_shapes()) meshes.push_back(mesh_of(shape));
  for_each_draw([&](Draw& draw) {
    const ts::Mesh mesh = draw.among(meshes);
    const DrawnProblem problem(draw, mesh);
    ts::ModelSHT sht(mesh, problem.grid, problem.spectrum, problem.options);
    auto alone = problem.alone<ts::ModelSHT>();
    const std::vector<SetShape> shapes = draw_sets(draw, sht);
    // The ranks draw the forms of their arrays apart.
    Draw own(draw.between(0, 1 << 30) + world_rank());
    const Op forward = draw.one_in(3) ? Op::analysis : Op::synthesis;
    const Op backward = forward == Op::analysis ? Op::adjoint_analysis : Op::adjoint_synthesis;
    CAPTURE(to_string(problem.grid), problem.spectrum.truncation(), sht.dtype(), problem.options.layout, forward);
    const std::vector<SetFields> there = whole_step(alone, forward, shapes, 1);
    const std::vector<SetFields> back = whole_step(alone, backward, shapes, 100);
    check_step(own, sht, forward, shapes, there);
    check_step(own, sht, backward, shapes, back);
    check_transposes(side_of(shapes, there, forward, false), side_of(shapes, there, forward, true),
                     side_of(shapes, back, backward, false), side_of(shapes, back, backward, true), bound(sht.dtype()));
  });
}

RANKS_CASE("a model's step has the serial result on every mesh", "[weather]") {
  Draw draw(world_rank());
  for_each_mesh([&](const ts::Mesh& mesh) {
    const int width = mesh.size("w");
    for (const ts::Grid& grid : {ts::Grid::octahedral(7), ts::Grid::gauss(9, 20)}) {
      const bool by_level = grid.is_reduced();
      const ts::TransformOptions alone_options{.dtype = by_level ? DType::f32 : DType::f64, .radius = 1, .threads = 1};
      ts::TransformOptions options = alone_options;
      options.ownership = ts::Ownership::equal_regions;
      if (by_level) options.layout = ts::SpectralLayout::packed_by_level;
      ts::ModelSHT sht(mesh, grid, ts::Spectrum::triangular(6), options);
      ts::ModelSHT alone(grid, sht.spectrum(), alone_options);
      std::vector<SetShape> shapes{{true, {4}, true, {true, true}}, {false, {2, 9}, true}, {false, {1}}};
      if (by_level) shapes[0].owners = {width - 1, 0, 1 % width, 0};
      if (by_level) shapes[2].owners = {width - 1};
      for (const Op op : all_ops) {
        CAPTURE(to_string(grid), op);
        check_step(draw, sht, op, shapes, whole_step(alone, op, shapes));
      }
    }
  });
}

RANKS_CASE("a step's sets share their messages, and eastward derivatives add nothing to the middle exchange", "[two]") {
  // Each rank owns the rings that it transforms, and its orders stay, so only the middle exchange is left.
  ts::ModelSHT sht(mesh_of({2, 1}), ts::Grid::octahedral(8), ts::Spectrum::triangular(7),
                   {.layout = ts::SpectralLayout::packed});
  ts::Tensor spectra = sht.make_coefficients({4, 3});
  ts::Tensor points = sht.make_grid({8, 3});
  const auto a = [&](Index i) { return spectra.view().select(0, i); };
  const auto x = [&](Index i) { return points.view().select(0, i); };
  const auto profile_of = [&](const std::vector<ts::FieldSet>& sets) {
    ts::Profile profile;
    sht.synthesis(sets, {.profile = &profile});
    return profile;
  };
  const ts::Profile one = profile_of({ts::Scalars{a(0), x(0)}});
  const ts::Profile step = profile_of({ts::Winds{a(0), a(1), x(0), x(1), {}, {}, x(2), x(3)},
                                       ts::Scalars{a(2), x(4), x(5), x(6)}, ts::Scalars{a(3), x(7)}});
  CHECK(one.messages_sent == 1);
  CHECK(step.messages_sent == 1);
  CHECK(step.bytes_sent == 5 * one.bytes_sent);
}

RANKS_CASE("segments that do not cover the grid fail on all ranks, with the ring and the point", "[four]") {
  const ts::Mesh mesh = mesh_of({2, 2});
  const auto make = [&](const std::vector<ts::Segment>& of_rank_2) {
    const std::vector<ts::Segment> own = world_rank() == 2 ? of_rank_2 : std::vector{ts::Segment{world_rank(), 0, 8}};
    return ts::RealSHT(mesh, ts::Grid::gauss(4, 8), ts::Spectrum::triangular(3), {.segments = own});
  };
  CHECK_REFUSED_TOGETHER(make({{2, 0, 3}, {2, 4, 4}}), invalid_argument, "point 3 of ring 2 is in no rank's");
  CHECK_REFUSED_TOGETHER(make({}), invalid_argument, "point 0 of ring 2 is in no rank's");
  CHECK_REFUSED_TOGETHER(make({{2, 0, 8}, {1, 5, 1}}), invalid_argument, "point 5 of ring 1", "rank 1", "rank 2");
  CHECK_REFUSED_TOGETHER(make({{2, 1, 8}}), invalid_argument, "rank 2", "point 1 of ring 2", "has 8 points");
  CHECK_REFUSED_TOGETHER(make({{2, 0, 8}, {4, 0, 1}}), invalid_argument, "segment 1", "ring 4", "4 rings");
  CHECK_REFUSED_TOGETHER(make({{2, 0, -1}}), invalid_argument, "negative");
  ts::TransformOptions options;
  if (world_rank() == 2) options.segments.emplace();
  CHECK_REFUSED_TOGETHER(ts::RealSHT(mesh, ts::Grid::gauss(4, 8), ts::Spectrum::triangular(3), options), ranks_disagree,
                         "segments");
}

RANKS_CASE("ranks that name different owners fail together", "[four]") {
  ts::ModelSHT sht(mesh_of({2, 2}), ts::Grid::octahedral(4), ts::Spectrum::triangular(3),
                   {.layout = ts::SpectralLayout::packed_by_level});
  ts::Tensor spectra = sht.make_coefficients({2});
  ts::Tensor points = sht.make_grid({2});
  const auto call = [&](const std::vector<int>& of_rank_2) {
    sht.synthesis({ts::Scalars{
        .coefficients = spectra, .values = points, .owners = world_rank() == 2 ? of_rank_2 : std::vector{0, 1}}});
  };
  CHECK_REFUSED_TOGETHER(call({1, 0}), ranks_disagree, "owners");
  CHECK_REFUSED_TOGETHER(call({0, 2}), invalid_argument, "rank 2", "from 0 to 1");
  CHECK_REFUSED_TOGETHER(call({0}), shape_mismatch, "each of the 2 levels");
  // The ranks without the surface field leave its spectrum out.
  const ts::View own = sht.mesh().coordinate("w") == 1 ? spectra.view() : ts::View();
  sht.analysis({ts::Scalars{.coefficients = own, .values = points.view().slice(0, 0, 1), .owners = {1}}});
}

RANKS_CASE("whole fields are scattered to segments and gathered from them", "[weather]") {
  Draw draw(5);
  const ts::Mesh mesh = mesh_of(mesh_shapes().back());
  for (const ts::Grid& grid : {ts::Grid::octahedral(3), ts::Grid::gauss(5, 9)}) {
    const ts::RealSHT sht(mesh, grid, ts::Spectrum::triangular(2),
                          {.segments = draw_segments(draw, grid, mesh.group())});
    const ts::Tensor whole = noise(ts::Shape{3}.concat(sht.grid_layout().global_shape()), DType::f64, 1);
    ts::Tensor own = sht.make_grid({3});
    ts::Tensor joined(whole.shape(), DType::f64, mesh.group().device());
    scatter(mesh, sht.grid_layout(), ts::Tensor::copy_of(whole, joined.device()), own, world_size() - 1);
    CHECK(same_bits(own, block_of(whole, sht.grid_layout(), 0, {})));
    gather(mesh, sht.grid_layout(), own, joined);
    CHECK((world_rank() != 0 || same_bits(joined, whole)));
  }
}

RANKS_CASE("sets that accumulate add to their spectra, in every layout", "[weather]") {
  for_each_mesh([](const ts::Mesh& mesh) {
    for (const ts::SpectralLayout layout : all_layouts) {
      ts::ModelSHT sht(mesh, ts::Grid::gauss(9, 20), ts::Spectrum::triangular(7), {.layout = layout, .radius = 1});
      const ts::Shape shape = sht.make_grid({5, 9}).shape();
      const ts::Tensor points = ts::Tensor::copy_of(noise(shape, sht.dtype(), world_rank()), mesh.group().device());
      ts::Tensor spectra = sht.make_coefficients({3, 9});
      const auto a = [&](Index i) { return spectra.view().select(0, i); };
      const auto x = [&](Index i) { return points.view().select(0, i); };
      const auto run_with = [&](bool accumulates) {
        sht.adjoint_synthesis(
            {ts::Winds{.vorticity = a(0), .divergence = a(1), .u = x(0), .v = x(1), .accumulates = accumulates},
             ts::Scalars{.coefficients = a(2),
                         .values = x(2),
                         .eastward = x(3),
                         .northward = x(4),
                         .accumulates = accumulates}});
        return numbers(spectra);
      };
      Numbers twice = run_with(false);
      for (double& value : twice) value *= 2;
      CAPTURE(layout);
      CHECK(relative_error(run_with(true), twice) <= 1e-15);
    }
  });
}

RANKS_CASE("levels on one column are scattered to it and gathered from it", "[weather]") {
  for_each_mesh([](const ts::Mesh& mesh) {
    const ts::RealSHT sht(mesh, ts::Grid::gauss(8, 16), ts::Spectrum::triangular(5),
                          {.layout = ts::SpectralLayout::packed_by_level});
    const ts::Device device = mesh.group().device();
    const ts::Tensor whole = ts::Tensor::copy_of(noise({3, 21}, DType::c128, 1), device);
    for (int column = 0; column < mesh.size("w"); ++column) {
      const ts::Layout layout = sht.coefficient_layout().with_levels_on(column);
      const Index levels = column == mesh.coordinate("w") ? 3 : 0;
      ts::Tensor block({levels, layout.block().count[0]}, DType::c128, device);
      ts::Tensor back({3, 21}, DType::c128, device);
      ts::scatter(mesh, layout, whole, block, world_size() - 1);
      for (const ts::OrderRun& run : layout.orders()) {
        const ts::ConstView expected =
            whole.view().slice(0, 0, levels).slice(1, run.order * (13 - run.order) / 2, run.count);
        CHECK(numbers(block.view().slice(1, run.offset, run.count)) == numbers(expected));
      }
      ts::gather(mesh, layout, block, back);
      if (world_rank() == 0) CHECK(numbers(back) == numbers(whole));
    }
  });
}
