#include "commands.hpp"
#include "validate/suites.hpp"

namespace tesseral::cli {

bool validate(const Job& job) {
  Report report;
  const Options& options = job.options();
  if (options.step) {
    check_step(job, report);
  } else if (options.runs("sht")) {
    check_transform(job, options.winds, report);
    if (options.suite == "all" && !options.winds && options.inputs.empty()) check_transform(job, true, report);
  }
  if (options.runs("convolution")) check_convolutions(job, report);
  if (options.runs("linear")) check_layers(job, report);
  job.print(report.json(job.world().size()), options.brief ? report.brief() : report.table());
  return job.from_root([&] { return report.passed(); });
}

}  // namespace tesseral::cli
