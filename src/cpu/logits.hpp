#pragma once

#include "backend/logits.hpp"
#include "cpu/kernels.hpp"

// The CPU's side of Backend::summarize_logits() and logit_gradients().

namespace tesseral::cpu {

void summarize_logits(int threads, const Kernels& kernels, const LogitRows& logits, const LogitTerms* terms,
                      LogitSummary* summaries);
void logit_gradients(int threads, const Kernels& kernels, const LogitRows& logits, const LogitTerms* terms,
                     const View& gradients);

}  // namespace tesseral::cpu
