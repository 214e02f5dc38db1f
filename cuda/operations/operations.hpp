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

void multiply_narrow(const BatchedProduct& product, Stream stream);
void scale_degrees(const DegreeScaling& job, Stream stream);
void sum_products(const DegreeProducts& job, Stream stream);

void summarize_logits(const LogitRows& logits, const LogitTerms* terms, LogitSummary* summaries, Stream stream);
void logit_gradients(const LogitRows& logits, const LogitTerms* terms, const View& gradients, Stream stream);

}  // namespace tesseral::cuda
