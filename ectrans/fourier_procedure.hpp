#pragma once

#include <vector>

#include "arguments.hpp"
#include "resolution.hpp"

namespace tesseral::ectrans {

/// INV_TRANS's FSPGL_PROC, as a visitor of the library's orders.
class FourierProcedure {
 public:
  /// The fields of this rank's level set.
  struct Fields {
    int winds = 0;
    int before_winds = 0;  ///< The grid vorticities and divergences.
    int scalars = 0;
    int northward = 0;
  };

  FourierProcedure(Arguments::Procedure procedure, const Resolution& resolution, DType dtype, const Fields& fields);
  FourierProcedure(const FourierProcedure&) = delete;
  FourierProcedure& operator=(const FourierProcedure&) = delete;
  ~FourierProcedure() = default;

  const detail::OrderVisitor& visitor() const { return visitor_; }

 private:
  void call(Index order);

  Arguments::Procedure procedure_;
  Fields fields_;
  std::vector<Index> rings_of_order_;
  std::vector<int> wind_levels_;
  Tensor squared_cosines_;
  Tensor orders_;  ///< With a ring to spare at either end.
  detail::OrderVisitor visitor_;
};

}  // namespace tesseral::ectrans
