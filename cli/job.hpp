#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string>

#include "options.hpp"
#include "ranks.hpp"

namespace tesseral::cli {

using Json = nlohmann::ordered_json;

/// A failure that every rank knows of, so that they can all end in order.
class SharedFailure : public std::runtime_error {
 public:
  SharedFailure(int exit_status, const std::string& message) : std::runtime_error(message), exit_status_(exit_status) {}
  int exit_status() const { return exit_status_; }

 private:
  int exit_status_;
};

/// The exit status for an exception.
int exit_status_of(const std::exception& error);

/// One run of the program on all of its ranks.
class Job {
 public:
  explicit Job(Options options);

  const Options& options() const { return options_; }
  const Group& world() const { return world_; }
  bool is_root() const { return world_.rank() == 0; }

  /// Sets the grid that the options only name.
  void use_grid(const Grid& grid, std::shared_ptr<const StoredGrid> stored_on_root);

  /// The H x W mesh that the options ask for. Collective.
  Mesh mesh() const;
  TransformOptions transform_options(DType dtype, Index fields) const;

  /// Runs `work` on every rank. If it throws on any, all ranks throw a SharedFailure.
  void together(const std::function<void()>& work) const;
  /// The same for work on rank 0 alone.
  void on_root(const std::function<void()>& work) const;
  /// The same, giving all ranks the result.
  Json from_root(const std::function<Json()>& work) const;

  /// Prints `object` if --json was given, and otherwise `lines`. Only rank 0 prints.
  void print(Json object, const std::string& lines, const std::vector<std::string>& warnings = {}) const;

 private:
  Options options_;
  Group world_;
};

/// "2x3".
std::string mesh_name(const Mesh& mesh);
/// One line that says what a transform is and where it runs.
std::string describe(const Transform& sht, Index fields, bool winds = false);

}  // namespace tesseral::cli
