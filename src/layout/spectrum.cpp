#include "tesseral/spectrum.hpp"

#include "base/arithmetic.hpp"
#include "base/enum_names.hpp"
#include "tesseral/grid.hpp"

namespace tesseral {

const char* name(Normalization normalization) noexcept {
  return enum_name(normalization, {"ortho", "four_pi", "schmidt"});
}

Spectrum::Spectrum(Index truncation, Index max_order, const SpectrumOptions& options)
    : truncation_(truncation), max_order_(max_order), options_(options) {
  check_between("truncation", truncation, 0, max_truncation, Status::limit_exceeded);
  check_between("max_order", max_order, 0, Grid::max_ring_length / 2, Status::limit_exceeded);
  check_enum("normalization", options.normalization);
}

}  // namespace tesseral
