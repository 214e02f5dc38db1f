#include "fourier_procedure.hpp"

#include <numeric>

#include "tesseral/detail/dispatch.hpp"

namespace tesseral::ectrans {

FourierProcedure::FourierProcedure(Arguments::Procedure procedure, const Resolution& resolution, DType dtype,
                                   const Fields& fields)
    : procedure_(procedure),
      fields_(fields),
      rings_of_order_(resolution.northern_rings_of_orders()),
      wind_levels_(fields.winds),
      squared_cosines_({resolution.grid().rings()}, dtype),
      orders_(
          {resolution.grid().rings() + 2, fields.before_winds + 2 * fields.winds + fields.scalars + fields.northward},
          complex_of(dtype)),
      visitor_{orders_.view().slice(0, 1, resolution.grid().rings()), [this](Index order) { call(order); }} {
  std::iota(wind_levels_.begin(), wind_levels_.end(), 1);
  with_precision(dtype, [&]<class T>(T) {
    std::ranges::transform(resolution.sines(), squared_cosines_.data<T>(),
                           [](double sine) { return static_cast<T>((1 - sine) * (1 + sine)); });
  });
}

void FourierProcedure::call(Index order) {
  // Fortran passes every argument of a procedure without an interface by its address.
  using Signature = void(const int* km, const int* ksl, const int* kdgl, const int* kfields, const void* pr1mu2,
                         void* pfield, const int* kptru, const int* kflduv, const int* kfldsc, const int* kfldptruv);
  const auto m = static_cast<int>(order);
  const auto rings = static_cast<int>(squared_cosines_.shape()[0]);
  const int first_ring = rings / 2 - static_cast<int>(rings_of_order_[order]) + 1;
  const auto series = static_cast<int>(orders_.shape()[1]);
  const int first_wind = 1 + 2 * fields_.before_winds;
  reinterpret_cast<Signature*>(procedure_)(&m, &first_ring, &rings, &series, squared_cosines_.view().data(),
                                           orders_.view().data(), &first_wind, &fields_.winds, &fields_.scalars,
                                           wind_levels_.data());
}

}  // namespace tesseral::ectrans
