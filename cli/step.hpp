#pragma once

#include <array>
#include <string>
#include <vector>

#include "job.hpp"
#include "operations.hpp"

// The step that `bench` times and `validate` checks: a wind with its vorticity, divergence and eastward derivatives,
// two scalars with their derivatives, and a surface field.

namespace tesseral::cli {

struct StepArray {
  enum class Role {
    spectrum,
    state,  ///< On the grid, in every operation.
    extra,  ///< On the grid, in synthesis and its adjoint.
  };

  bool is_input_of(const Operation& operation) const { return is_in(operation) && on_grid() != operation.to_grid; }
  bool is_output_of(const Operation& operation) const { return is_in(operation) && on_grid() == operation.to_grid; }
  bool is_in(const Operation& operation) const { return role != Role::extra || !operation.of_analysis; }
  bool on_grid() const { return role != Role::spectrum; }

  std::string name;
  Role role;
  Shape leading;  ///< [variables, levels]
  Tensor values;
};

/// One rank's arrays of the step.
class Step {
 public:
  /// Zeros, in the shapes of make_grid() and make_coefficients().
  Step(const Transform& sht, Index levels);
  /// A copy as a model keeps it: blocked on the grid, and with the level last in real spectra.
  Step in_model_arrays(const Transform& sht, Index block_length) const;
  /// The reverse.
  void copy_from_model_arrays(const Transform& sht, const Step& model);

  std::vector<StepArray>& arrays() { return arrays_; }
  /// Nothing if the step has no such array.
  View operator[](const std::string& name);
  std::vector<FieldSet> sets(const Operation& operation);

 private:
  Step() = default;

  std::vector<StepArray> arrays_;
  bool blocked_ = false;
};

ModelSHT make_step_transform(const Job& job, const SyntheticCase& problem);
Index block_length_of(const Job& job);
std::string describe_step(const Job& job, const Transform& sht, Index levels);

}  // namespace tesseral::cli
