#include <memory>

#include "module.hpp"
#include "tesseral/detail/bindings.hpp"

namespace tesseral::python {
namespace {

/// Binds a collective whose arguments between its two views and its Execution are `Extra`.
template <class... Extra>
struct Define {
  template <class Result>
  Define(nb::module_& module, const char* name,
         Result (*collective)(const Group&, const ConstView&, const View&, Extra..., const Execution&)) {
    module.def(
        name,
        [collective](const Group& group, const Array& input, const Array& output, Extra... extra, Stream stream) {
          return collective(group, input.view, output.view, extra..., on(stream));
        },
        in_library);
  }
};

/// A request waits when it is destroyed, which must not hold the GIL.
struct WaitWithoutGil {
  void operator()(Request* request) const {
    const WithoutGil guard;
    delete request;
  }
};
struct StartedGather {
  std::unique_ptr<Request, WaitWithoutGil> request;
};

StartedGather start_gather(const Group& group, const ConstView& part, const View& joined, const Sharding& along,
                           const Execution& execution) {
  auto request = std::make_unique<Request>();
  *request = all_gather_async(group, part, joined, along, execution);
  return {{request.release(), {}}};
}

/// The package reads each count, since nanobind would take the value under a mask.
Partition from_counts(const nb::typed<nb::iterable, int>& given) {
  const nb::object integer = nb::module_::import_("tesseral._options").attr("integer");
  std::vector<Index> counts;
  for (const nb::handle count : given) counts.push_back(nb::cast<Index>(integer("a count", count)));
  return Partition::from_counts(counts);
}

void bind_partition(nb::module_& module) {
  nb::class_<Partition>(module, "Partition", "Who owns what along one axis. Each part is one run of entries.")
      .def_static("padded", Partition::padded, nb::arg("extent"), nb::arg("parts"),
                  "Every part stores ceil(extent / parts) entries, and those past the extent are padding.")
      .def_static("balanced", Partition::balanced, nb::arg("extent"), nb::arg("parts"),
                  "The first extent % parts parts hold one more than the rest.")
      .def_static("from_counts", from_counts, nb::arg("counts"),
                  "The entries that each part owns. There is no padding.")
      .def_prop_ro("extent", &Partition::extent, "The entries of the whole axis.")
      .def_prop_ro("parts", &Partition::parts, "The number of parts.")
      .def("offset", &Partition::offset, nb::arg("part"), "The global index of the part's first entry.")
      .def("count", &Partition::count, nb::arg("part"), "The entries that the part owns.")
      .def("stored", &Partition::stored, nb::arg("part"), "The entries that the part stores: its own, then padding.")
      .def("owner", &Partition::owner, nb::arg("index"), "The part that owns a global index.");
}

}  // namespace

void bind_collectives(nb::module_& module) {
  bind_partition(module);
  nb::class_<Sharding>(module, "Sharding", "How dimension `dim` of a tensor is divided among a group's ranks.")
      .def(nb::init<int, Partition>(), nb::arg("dim"), nb::arg("partition"))
      .def_ro("dim", &Sharding::dim, "The dimension. A negative one counts from the end.")
      .def_ro("partition", &Sharding::partition, "It has one part for each rank.");
  nb::class_<StartedGather>(module, "Request")
      .def("wait", [](StartedGather& started) { started.request->wait(); }, in_library);
  nb::enum_<GatherGradient>(module, "GatherGradient")
      .value("slice", GatherGradient::slice)
      .value("scaled_slice", GatherGradient::scaled_slice)
      .value("reduce_scatter", GatherGradient::reduce_scatter);
  nb::enum_<ReduceGradient>(module, "ReduceGradient")
      .value("sum", ReduceGradient::sum)
      .value("identity", ReduceGradient::identity);

  using Along = const Sharding&;
  Define<Along>(module, "shard", shard);
  Define<Along>(module, "shard_backward", shard_backward);
  Define<Along>(module, "gather",
                static_cast<void (*)(const Group&, const ConstView&, const View&, Along, const Execution&)>(gather));
  Define<Along, GatherGradient>(module, "gather_backward", gather_backward);
  Define<Along>(module, "all_gather", all_gather);
  Define<Along>(module, "all_gather_async", start_gather);
  Define<Along>(module, "all_gather_backward", all_gather_backward);
  Define<>(module, "all_reduce", all_reduce);
  Define<ReduceGradient>(module, "all_reduce_backward", all_reduce_backward);
  Define<Along>(module, "reduce_scatter", reduce_scatter);
  Define<Along>(module, "reduce_scatter_backward", reduce_scatter_backward);
  Define<int>(module, "broadcast", broadcast);
  Define<int>(module, "broadcast_backward", broadcast_backward);
  Define<Along, Along>(module, "all_to_all", all_to_all);
  Define<Along, Along>(module, "all_to_all_backward", all_to_all_backward);
  Define<const std::vector<Index>&>(module, "exchange_entries", tesseral::detail::exchange_entries);
  Define<int>(module, "ring_shift", ring_shift);
  Define<int>(module, "ring_shift_backward", ring_shift_backward);
}

}  // namespace tesseral::python
