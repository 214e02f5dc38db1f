#pragma once

#include "validate/report.hpp"

namespace tesseral::cli {

// Each is collective, and fills the report on rank 0.

void check_transform(const Job& job, bool winds, Report& report);
void check_step(const Job& job, Report& report);
void check_convolutions(const Job& job, Report& report);
void check_layers(const Job& job, Report& report);

}  // namespace tesseral::cli
