#pragma once

#include "backend/logits.hpp"

// The CPU's side of Backend::gemm(), summarize_logits() and logit_gradients().

namespace tesseral::cpu {

/// Makes BLAS take its memory now, when a failure can be reported.
void reserve_gemm_memory();
void gemm(const ConstView& a, const ConstView& b, const View& c, bool accumulate);
void summarize_logits(int threads, const LogitRows& logits, const LogitTerms* terms, LogitSummary* summaries);
void logit_gradients(int threads, const LogitRows& logits, const LogitTerms* terms, const View& gradients);

}  // namespace tesseral::cpu
