#pragma once

#include "backend/backend.hpp"

// The kernels behind the Backend functions of the same names, on the current GPU.

namespace tesseral::cuda {

/// Both views are on the device. It also serves as convert().
void copy(const ConstView& source, const View& target, Stream stream);
void zero(const View& target, Stream stream);
void add(const ConstView& source, const View& target, Stream stream);
void sum_rows(const ConstView& rows, Index first, const View& total, Stream stream);
void scale(const View& target, Index factor, Stream stream);

void scale_degrees(const DegreeScaling& job, Stream stream);
void sum_squares(const DegreeSquares& job, Stream stream);

/// The threads that share one sample's logits.
inline constexpr Index logit_lanes = 32;

/// `partial` has room for logit_lanes summaries for each sample.
void summarize_logits(const LogitRows& logits, const LogitTerms* terms, LogitSummary* partial, LogitSummary* summaries,
                      Stream stream);
void logit_gradients(const LogitRows& logits, const LogitTerms* terms, const View& gradients, Stream stream);

}  // namespace tesseral::cuda
