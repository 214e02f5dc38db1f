cli_dependencies = [
  tesseral_dep,
  reference_dep,
  dependency('netcdf', include_type: 'system'),
  json,
  blas,
  highway,
]
cli_library = static_library(
  'tesseral_cli',
  'arrays.cpp',
  'info.cpp',
  'job.cpp',
  'options.cpp',
  'bench/floors.cpp',
  'bench/linear_suite.cpp',
  'bench/machine_rates.cpp',
  'bench/timing.cpp',
  'bench/transform_suite.cpp',
  'files/coefficient_file.cpp',
  'files/commands.cpp',
  'files/grid_file.cpp',
  'files/grid_recognition.cpp',
  'files/netcdf_file.cpp',
  'files/output_file.cpp',
  'validate/linear_suite.cpp',
  'validate/report.cpp',
  'validate/transform_suite.cpp',
  'validate/validate.cpp',
  dependencies: cli_dependencies,
)
cli_dep = declare_dependency(include_directories: '.', link_with: cli_library, dependencies: cli_dependencies)
cli_main = files('command_line.cpp', 'main.cpp')
