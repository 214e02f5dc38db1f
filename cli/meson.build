cli_dependencies = [
  tesseral_dep,
  reference_dep,
  netcdf,
  json,
  blas,
  highway,
]
cli_loops = static_library(
  'tesseral_cli_loops',
  'arrays.cpp',
  'bench/machine_rates.cpp',
  'bench/transform_suite.cpp',
  'files/field_variable.cpp',
  'files/input.cpp',
  'files/output.cpp',
  'files/slices.cpp',
  'files/value_coding.cpp',
  'validate/linear_suite.cpp',
  'validate/report.cpp',
  'validate/transform_suite.cpp',
  dependencies: cli_dependencies,
)
# The rest has no loops over a field's values, and builds a third faster when it is less optimized.
cli_text_options = ['optimization=1']
cli_library = static_library(
  'tesseral_cli',
  'info.cpp',
  'job.cpp',
  'options.cpp',
  'text.cpp',
  'bench/bench.cpp',
  'bench/floors.cpp',
  'bench/linear_suite.cpp',
  'bench/timing.cpp',
  'files/coefficient_file.cpp',
  'files/conversions.cpp',
  'files/coordinates.cpp',
  'files/grid_file.cpp',
  'files/grid_recognition.cpp',
  'files/json_forms.cpp',
  'files/netcdf_file.cpp',
  'files/output_file.cpp',
  'files/pending_file.cpp',
  'files/progress.cpp',
  'files/spectrum.cpp',
  'files/spectrum_plot.cpp',
  'files/wind_pair.cpp',
  'validate/validate.cpp',
  dependencies: cli_dependencies,
  override_options: cli_text_options,
)
cli_dep = declare_dependency(include_directories: '.', link_with: [cli_library, cli_loops], dependencies: cli_dependencies)
cli_main = files('command_line.cpp', 'main.cpp')
