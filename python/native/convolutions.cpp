#include "module.hpp"
#include "tesseral/detail/convolution_stages.hpp"

namespace tesseral::python {

void bind_convolutions(nb::module_& module) {
  using Convolution = SpectralConvolution;
  using Which = detail::ConvolutionTransform;
  nb::enum_<Which>(module, "ConvolutionTransform")
      .value("analysis", Which::analysis)
      .value("adjoint_analysis", Which::adjoint_analysis)
      .value("synthesis", Which::synthesis)
      .value("adjoint_synthesis", Which::adjoint_synthesis);
  nb::class_<ConvolutionOptions>(module, "ConvolutionOptions").def_static("read", bindings::convolution_options);
  nb::class_<Convolution>(module, "SpectralConvolution")
      .def_static(
          "create",
          [](const RealSHT& from, const RealSHT& to, Index inputs, Index outputs, const ConvolutionOptions& options) {
            return Convolution(from, to, inputs, outputs, options);
          },
          in_library)
      .def_static(
          "create_divided",
          [](const Mesh& mesh, const std::string& axis, const RealSHT& from, const RealSHT& to, Index inputs,
             Index outputs,
             const ConvolutionOptions& options) { return Convolution(mesh, axis, from, to, inputs, outputs, options); },
          in_library)
      .def_prop_ro("weight_dtype", &Convolution::weight_dtype)
      .def("channels",
           [](const Convolution& self) {
             return std::pair(std::pair(self.input_channels().offset, self.input_channels().count),
                              std::pair(self.output_channels().offset, self.output_channels().count));
           })
      .def("whole_weight_shape", [](const Convolution& self) { return extents(self.whole_weight_shape()); })
      .def("weight_block", [](const Convolution& self) { return extents(self.weight_block()); })
      .def("spectra_lines",
           [](const Convolution& self, bool on_gpu) {
             return detail::spectra_lines(self, on_gpu ? Device::cuda() : Device::cpu());
           })
      .def(
          "initialize",
          [](const Convolution& self, const Array& weight, Init::Kind kind, std::uint64_t seed) {
            self.initialize(weight.view, {kind, seed});
          },
          in_library)
      .def(
          "forward",
          [](const Convolution& self, const Array& x, const Array& weight, const Array& y, const Array& saved,
             Stream stream, bool tf32) { self.forward(x.view, weight.view, y.view, saved.view, on(stream, tf32)); },
          in_library)
      .def(
          "backward",
          [](const Convolution& self, const Array& saved, const Array& weight, const Array& dy, const Array& gradient,
             const Array& dx, bool accumulate, Stream stream, bool tf32) {
            self.backward(saved.view, weight.view, dy.view, gradient.view, dx.view, {accumulate}, on(stream, tf32));
          },
          in_library)
      .def(
          "transform",
          [](const Convolution& self, const Array& input, const Array& output, Which which, Stream stream, bool tf32) {
            detail::transform_spectra(self, which, input.view, output.view, on(stream, tf32));
          },
          in_library)
      .def(
          "mix",
          [](const Convolution& self, const Array& input, const Array& weight, const Array& output, Stream stream,
             bool tf32) { detail::mix_spectra(self, input.view, weight.view, output.view, on(stream, tf32)); },
          in_library)
      .def(
          "mix_backward",
          [](const Convolution& self, const Array& input, const Array& weight, const Array& given,
             const Array& input_gradient, const Array& weight_gradient, bool sums, Stream stream, bool tf32) {
            detail::mix_spectra_backward(self, input.view, weight.view, given.view, weight_gradient.view,
                                         input_gradient.view, sums, on(stream, tf32));
          },
          in_library);
}

}  // namespace tesseral::python
