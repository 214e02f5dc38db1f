#include "module.hpp"
#include "tesseral/detail/grid_recognition.hpp"

namespace tesseral::python {
namespace {

using bindings::TransformSettings;

template <class>
using AsArray = const Array&;

/// Binds a method that takes views and then an Execution.
template <class... Views, class Class, class... Bases, class Method>
void define(nb::class_<Class, Bases...>& bound, const char* name, Method method) {
  bound.def(
      name,
      [method](Class& self, AsArray<Views>... arrays, Stream stream) { (self.*method)(arrays.view..., on(stream)); },
      in_library);
}

/// The same, for a transform, whose last argument allows TF32.
template <class... Views, class Class, class... Bases, class Method>
void define_transform(nb::class_<Class, Bases...>& bound, const char* name, Method method) {
  bound.def(
      name,
      [method](Class& self, AsArray<Views>... arrays, Stream stream, bool allow_tf32) {
        (self.*method)(arrays.view..., on(stream, allow_tf32));
      },
      in_library);
}

template <class Class>
nb::class_<Class, Transform> bind_transform(nb::module_& module, const char* name) {
  return nb::class_<Class, Transform>(module, name)
      .def_static(
          "create",
          [](const Mesh& mesh, const Grid& grid, const TransformSettings& settings) {
            return Class(mesh, grid, settings.spectrum, settings.options);
          },
          in_library);
}

nb::object as_keyword(const std::optional<Partition>& partition) {
  if (!partition) return nb::none();
  nb::list counts;
  for (int part = 0; part < partition->parts(); ++part) counts.append(partition->count(part));
  return counts;
}

nb::object as_keyword(const std::optional<std::vector<Segment>>& segments) {
  if (!segments) return nb::none();
  nb::list triples;
  for (const Segment& one : *segments) triples.append(nb::make_tuple(one.ring, one.first, one.count));
  return triples;
}

nb::object as_keyword(const std::optional<Index>& number) { return number ? nb::cast(*number) : nb::none(); }

template <class T>
nb::object as_keyword(T value) {
  if constexpr (std::is_enum_v<T>) {
    return nb::str(name(value));
  } else {
    return nb::cast(value);
  }
}

nb::dict keywords_of(const Transform& transform) {
  Index max_order = transform.spectrum().max_order();
  SpectrumOptions meaning = transform.spectrum().options();
  TransformOptions options = transform.options();
  nb::dict keywords;
  bindings::for_each_transform_key(max_order, meaning, options,
                                   [&](const char* key, const auto& value) { keywords[key] = as_keyword(value); });
  return keywords;
}

void bind_grid(nb::module_& module) {
  nb::class_<Grid>(module, "Grid")
      .def_static("full",
                  [](const std::string& kind, Index nlat, Index nlon, const Settings& settings) {
                    return Grid(parse_choice<GridKind>("kind", kind), nlat, nlon, bindings::grid_options(settings));
                  })
      .def_static("reduced_gauss",
                  [](const Extents& lengths, const Settings& settings) {
                    return Grid::reduced_gauss(lengths, bindings::grid_options(settings));
                  })
      .def_static(
          "octahedral",
          [](Index n, const Settings& settings) { return Grid::octahedral(n, bindings::grid_options(settings)); })
      .def_static(
          "healpix",
          [](Index nside, bool nested) { return Grid::healpix(nside, nested ? PixelOrder::nested : PixelOrder::ring); })
      .def_static("from_rings", &Grid::from_rings)
      .def_static("recognize",
                  [](const std::vector<double>& latitudes, const std::vector<double>& longitudes) {
                    const detail::RecognizedGrid found = detail::recognize_grid(latitudes, longitudes);
                    return std::tuple(found.grid, found.columns, found.has_half_polar_cells);
                  })
      .def_prop_ro("kind", [](const Grid& grid) { return name(grid.kind()); })
      .def_prop_ro("south_first", [](const Grid& grid) { return grid.options().south_first; })
      .def_prop_ro("first_longitude", [](const Grid& grid) { return grid.options().first_longitude; })
      .def_prop_ro("rings", &Grid::rings)
      .def_prop_ro("points", &Grid::points)
      .def_prop_ro("is_reduced", &Grid::is_reduced)
      .def_prop_ro("is_nested", &Grid::is_nested)
      .def_prop_ro("max_exact_degree", &Grid::max_exact_degree)
      .def_prop_ro("max_exact_truncation", &Grid::max_exact_truncation)
      .def("ring_length", &Grid::ring_length)
      .def("latitudes", &Grid::latitudes)
      .def("weights", &Grid::weights)
      .def("first_longitudes", &Grid::first_longitudes)
      .def("longitudes", &Grid::longitudes)
      .def("equals", [](const Grid& grid, const Grid& other) { return grid == other; })
      .def("describe", [](const Grid& grid) { return to_string(grid); });
}

void bind_layout(nb::module_& module) {
  nb::class_<Layout>(module, "Layout")
      .def_prop_ro("is_packed", &Layout::is_packed)
      .def_prop_ro("is_segmented", &Layout::is_segmented)
      .def_prop_ro("divides_levels", &Layout::divides_levels)
      .def("global_shape", [](const Layout& layout) { return extents(layout.global_shape()); })
      .def("block", [](const Layout& layout, int rank) { return extents(layout.block(rank)); })
      .def("orders",
           [](const Layout& layout, int rank) {
             std::vector<std::tuple<Index, Index, Index>> runs;
             for (const OrderRun& run : layout.orders(rank)) runs.emplace_back(run.order, run.offset, run.count);
             return runs;
           })
      .def("segments",
           [](const Layout& layout, int rank) {
             std::vector<std::tuple<Index, Index, Index>> all;
             for (const Segment& one : layout.segments(rank)) all.emplace_back(one.ring, one.first, one.count);
             return all;
           })
      .def("levels",
           [](const Layout& layout, Index count, int rank) {
             const Block levels = layout.levels(count, rank);
             return std::pair(levels.offset[0], levels.count[0]);
           })
      .def(
          "scatter",
          [](const Layout& layout, const Mesh& mesh, const Array& whole, const Array& block, int root, Stream stream) {
            scatter(mesh, layout, whole.view, block.view, root, on(stream));
          },
          in_library)
      .def(
          "gather",
          [](const Layout& layout, const Mesh& mesh, const Array& block, const Array& whole, int root, Stream stream) {
            gather(mesh, layout, block.view, whole.view, root, on(stream));
          },
          in_library);
}

/// A set's arrays in the order of its members, and then its other members. Scalars have four arrays.
using SetParts = std::tuple<std::vector<Array>, bool, std::vector<int>, bool>;

FieldSet set_of(const SetParts& parts) {
  const auto& [a, blocked, owners, accumulates] = parts;
  if (a.size() == 4) return Scalars{a[0].view, a[1].view, a[2].view, a[3].view, blocked, owners, accumulates};
  return Winds{a[0].view, a[1].view,    a[2].view, a[3].view, a[4].view,  a[5].view,
               a[6].view, a.at(7).view, blocked,   owners,    accumulates};
}

void bind_model(nb::module_& module) {
  auto model = bind_transform<ModelSHT>(module, "ModelSHT");
  for (const auto& [name, operation] : {std::pair("analysis", &ModelSHT::analysis),
                                        {"synthesis", &ModelSHT::synthesis},
                                        {"adjoint_analysis", &ModelSHT::adjoint_analysis},
                                        {"adjoint_synthesis", &ModelSHT::adjoint_synthesis}}) {
    model.def(name, [operation = operation](ModelSHT& self, const std::vector<SetParts>& given, Stream stream) {
      std::vector<FieldSet> sets(given.size());
      std::ranges::transform(given, sets.begin(), set_of);
      const InLibrary guard;
      (self.*operation)(sets, on(stream));
    });
  }
}

void bind_operators(nb::module_& module) {
  using Operators = SpectralOperators;
  nb::class_<Operators> bound(module, "SpectralOperators");
  bound.def_static("create", [](const Transform& transform) { return Operators(transform); }, in_library);
  define<View, View>(bound, "laplacian", &Operators::laplacian);
  define<View, View>(bound, "inverse_laplacian", &Operators::inverse_laplacian);
  define<View, View>(bound, "power_spectrum", &Operators::power_spectrum);
  define<View, View, View>(bound, "cross_spectrum", &Operators::cross_spectrum);
  define<View, View, View>(bound, "kinetic_energy_spectrum", &Operators::kinetic_energy_spectrum);
  define<View, View>(bound, "norm", &Operators::norm);
  bound.def(
      "scale_by_degree",
      [](Operators& self, const std::vector<double>& factors, const Array& input, const Array& output, Stream stream) {
        self.scale_by_degree(factors, input.view, output.view, on(stream));
      },
      in_library);
  bound.def(
      "weighted_norm",
      [](Operators& self, const std::vector<double>& weights, const Array& input, const Array& norms, Stream stream) {
        self.weighted_norm(weights, input.view, norms.view, on(stream));
      },
      in_library);
  bound.def(
      "change_truncation",
      [](Operators& self, const Array& input, const Operators& target, const Array& output, Stream stream) {
        self.change_truncation(input.view, target, output.view, on(stream));
      },
      in_library);
}

}  // namespace

void bind_transforms(nb::module_& module) {
  module.def("check_segment_count", [](Index count) { bindings::check_segment_count(count); });
  bind_grid(module);
  bind_layout(module);
  nb::class_<TransformSettings>(module, "TransformSettings").def_static("read", bindings::transform_settings);
  nb::class_<Transform>(module, "Transform")
      .def_prop_ro("max_order", [](const Transform& transform) { return transform.spectrum().max_order(); })
      .def("options", keywords_of, nb::sig("def options(self) -> dict[str, object]"))
      .def("grid_layout", &Transform::grid_layout)
      .def("coefficient_layout", &Transform::coefficient_layout)
      .def("memory_use", [](const Transform& transform, Index fields) {
        const MemoryUse use = transform.memory_use(fields);
        return std::pair(use.tables, use.workspace);
      });

  auto scalar = bind_transform<RealSHT>(module, "RealSHT");
  define_transform<View, View>(scalar, "analysis", &RealSHT::analysis);
  define_transform<View, View>(scalar, "synthesis", &RealSHT::synthesis);
  define_transform<View, View>(scalar, "adjoint_analysis", &RealSHT::adjoint_analysis);
  define_transform<View, View>(scalar, "adjoint_synthesis", &RealSHT::adjoint_synthesis);

  auto wind = bind_transform<VectorSHT>(module, "VectorSHT");
  define_transform<View, View, View, View>(wind, "analysis", &VectorSHT::analysis);
  define_transform<View, View, View, View>(wind, "synthesis", &VectorSHT::synthesis);
  define_transform<View, View, View, View>(wind, "adjoint_analysis", &VectorSHT::adjoint_analysis);
  define_transform<View, View, View, View>(wind, "adjoint_synthesis", &VectorSHT::adjoint_synthesis);
  define_transform<View, View, View>(wind, "horizontal_gradient", &VectorSHT::horizontal_gradient);
  define_transform<View, View, View>(wind, "adjoint_horizontal_gradient", &VectorSHT::adjoint_horizontal_gradient);
  bind_model(module);
  bind_operators(module);
}

}  // namespace tesseral::python
