#pragma once

#include <functional>
#include <vector>

#include "arrays.hpp"
#include "job.hpp"

namespace tesseral::cli {

/// The seconds that the slowest rank takes, until its device is done. Collective.
double timed(const Job& job, const std::function<void()>& work);

/// The repeated calls of one operation.
class Timings {
 public:
  /// Times one more call, which passes `execution` on to the library.
  void add(const Job& job, const std::function<void(const Execution&)>& call);

  double median_ms() const { return median(totals_ms_); }
  /// Adds NAME_ms and details.NAME to a report, and returns a row of the table. Collective.
  std::string write(const std::string& name, Json& report) const;
  static std::string table_heading(const Job& job);

 private:
  std::vector<double> totals_ms_;
  std::vector<Profile> profiles_;  ///< This rank's.
  Index bytes_between_nodes_ = 0;
};

/// Whether <y, dy> = <x, dx> = <W, dW>, as for a linear map and its transposes. These three, and <y, y>, are this
/// rank's terms. Collective.
bool are_adjoint(const Job& job, const std::array<double, 3>& products, double squares, DType dtype);

// Each suite adds to the report and to its lines, and returns whether its results were right.
bool bench_transform(const Job& job, Json& report, std::string& lines);
bool bench_step(const Job& job, Json& report, std::string& lines);
bool bench_convolution(const Job& job, Json& report, std::string& lines);
bool bench_layers(const Job& job, Json& report, std::string& lines);

}  // namespace tesseral::cli
