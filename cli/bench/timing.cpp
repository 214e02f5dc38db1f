#include "bench/timing.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

namespace tesseral::cli {
namespace {

struct StageName {
  const char* name;
  double Profile::* seconds;
};

constexpr std::array<StageName, 6> stages{{{"fft", &Profile::fft},
                                           {"legendre", &Profile::legendre},
                                           {"gemm", &Profile::gemm},
                                           {"pack", &Profile::pack},
                                           {"exchange", &Profile::exchange},
                                           {"check", &Profile::check}}};

}  // namespace

double timed(const Job& job, const std::function<void()>& work) {
  job.world().barrier();
  const auto start = std::chrono::steady_clock::now();
  work();
  job.world().synchronize();
  return ranks::maximum(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}

bool are_adjoint(const Job& job, const std::array<double, 3>& products, double squares, DType dtype) {
  const std::array own{products[0], products[1], products[2], squares};
  Tensor sums = Tensor::copy_of({own.data(), {4}}, job.world().device());
  all_reduce(job.world(), sums, sums);
  const std::vector<double> all = reals_of(sums);
  const double tolerance = by_precision(dtype, 1e-4, 1e-11) * std::sqrt(all[3]);
  return std::abs(all[0] - all[1]) <= tolerance && std::abs(all[0] - all[2]) <= tolerance;
}

void Timings::add(const Job& job, const std::function<void(const Execution&)>& call) {
  Profile& profile = profiles_.emplace_back();
  totals_ms_.push_back(1e3 * timed(job, [&] {
                         const Index before = ranks::bytes_between_nodes().value_or(0);
                         call({.profile = &profile});
                         bytes_between_nodes_ = ranks::bytes_between_nodes().value_or(0) - before;
                       }));
}

std::string Timings::table_heading(const Job& job) {
  std::string heading = formatted("Milliseconds on the slowest rank, medians of %d calls:\n\n%-18s %9s %9s %9s",
                                  job.options().repeats, "", "total", "fastest", "slowest");
  for (const StageName& stage : stages) heading += formatted(" %9s", stage.name);
  return heading + '\n';
}

std::string Timings::write(const std::string& name, Json& report) const {
  report[name + "_ms"] = median_ms();
  Json& details = report["details"][name];
  details["samples_ms"] = totals_ms_;
  details["bytes_sent"] = ranks::of_each(profiles_.front().bytes_sent);
  details["messages_sent"] = ranks::of_each(profiles_.front().messages_sent);
  if (ranks::bytes_between_nodes()) details["bytes_between_nodes"] = ranks::of_each(bytes_between_nodes_);
  std::string row = formatted("%-18s %9.2f %9.2f %9.2f", name.c_str(), median_ms(), std::ranges::min(totals_ms_),
                              std::ranges::max(totals_ms_));
  for (const StageName& stage : stages) {
    std::vector<double> times(profiles_.size());
    std::ranges::transform(profiles_, times.begin(),
                           [&](const Profile& profile) { return 1e3 * profile.*stage.seconds; });
    details["by_rank"][std::string(stage.name) + "_us"] = ranks::of_each(std::llround(1e3 * median(times)));
    for (double& time : times) time = ranks::maximum(time);
    details[std::string(stage.name) + "_ms"] = median(times);
    row += median(times) > 0 ? formatted(" %9.2f", median(times)) : formatted(" %9s", "-");
  }
  return row + '\n';
}

}  // namespace tesseral::cli
