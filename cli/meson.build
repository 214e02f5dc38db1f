eccodes = dependency('eccodes', include_type: 'system', required: get_option('grib'))
cli_dependencies = [
  tesseral_dep,
  reference_dep,
  netcdf,
  eccodes,
  json,
  blas,
  highway,
]
cli_loops = static_library(
  'tesseral_cli_loops',
  'arrays.cpp',
  'bench/machine_rates.cpp',
  'bench/transform_suite.cpp',
  'files/coefficient_forms.cpp',
  'files/gaps.cpp',
  'files/input.cpp',
  'files/output.cpp',
  'files/pole_rows.cpp',
  'files/slices.cpp',
  'grib/geometry.cpp',
  'netcdf/value_coding.cpp',
  'netcdf/variable_reader.cpp',
  'validate/linear_suite.cpp',
  'validate/references.cpp',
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
  'pending_file.cpp',
  'step.cpp',
  'text.cpp',
  'bench/bench.cpp',
  'bench/convolution_suite.cpp',
  'bench/floors.cpp',
  'bench/linear_suite.cpp',
  'bench/step_suite.cpp',
  'bench/timing.cpp',
  'files/conversions.cpp',
  'files/file_facts.cpp',
  'files/progress.cpp',
  'files/scalars.cpp',
  'files/spectrum.cpp',
  'files/spectrum_plot.cpp',
  'files/spectrum_table.cpp',
  'files/wind.cpp',
  'validate/convolution_suite.cpp',
  'validate/step_suite.cpp',
  'validate/validate.cpp',
  dependencies: cli_dependencies,
  override_options: cli_text_options,
)
grib_sources = files('grib/absent.cpp')
if eccodes.found()
  grib_sources = files(
    'grib/grib_files.cpp',
    'grib/grib_source.cpp',
    'grib/leading_axes.cpp',
    'grib/message.cpp',
    'grib/message_index.cpp',
    'grib/message_times.cpp',
  )
endif
cli_formats = static_library(
  'tesseral_cli_formats',
  'files/choice.cpp',
  'files/components.cpp',
  'files/open_source.cpp',
  'files/output_contents.cpp',
  'files/vector_choice.cpp',
  'files/wind_pair.cpp',
  'grib/sections.cpp',
  'netcdf/classic_size.cpp',
  'netcdf/coordinates.cpp',
  'netcdf/grid_mapping.cpp',
  'netcdf/netcdf_file.cpp',
  'netcdf/netcdf_source.cpp',
  'netcdf/output_file.cpp',
  'source/coefficient_format.cpp',
  'source/joined_axis.cpp',
  'source/joined_field.cpp',
  'source/joined_source.cpp',
  'source/json_forms.cpp',
  'source/links.cpp',
  'source/source.cpp',
  'source/stored_grid.cpp',
  'source/time_units.cpp',
  'source/values.cpp',
  grib_sources,
  dependencies: cli_dependencies,
  override_options: cli_text_options,
)
# All of the program but its ranks, which the simulator replaces.
cli_without_ranks_dep = declare_dependency(
  include_directories: '.',
  link_with: [cli_library, cli_loops, cli_formats],
  dependencies: cli_dependencies,
)
cli_ranks = static_library('tesseral_cli_ranks', 'ranks.cpp', dependencies: cli_dependencies, override_options: cli_text_options)
cli_dep = declare_dependency(dependencies: cli_without_ranks_dep, link_whole: cli_ranks)
cli_program = files('command_line.cpp', 'program.cpp')
cli_main = [cli_program, files('main.cpp')]
