eccodes_rpath = ''
if get_option('eccodes_wheels') != '' and not get_option('grib').disabled()
  wheels = get_option('eccodes_wheels')
  eccodes = declare_dependency(
    compile_args: ['-isystem', wheels / 'eccodeslib/include'],
    dependencies: compiler.find_library('eccodes', dirs: wheels / 'eccodeslib/lib64'),
  )
  # The installed program must not need the folder that it was built in.
  foreach folder : ['eccodeslib/lib64', 'eckitlib/lib64', 'eckitlib.libs']
    install_subdir(wheels / folder, install_dir: library_folder / 'tesseral' / folder, strip_directory: true, exclude_directories: ['cmake', 'pkgconfig'])
  endforeach
  eccodes_rpath = 'tesseral/eccodeslib/lib64'
else
  eccodes = dependency('eccodes', include_type: 'system', required: get_option('grib'))
endif
decompressors = []
has_zarr = true
foreach name : ['blosc', 'libzstd', 'zlib']
  decompressors += dependency(name, include_type: 'system', required: get_option('zarr'))
  has_zarr = has_zarr and decompressors[-1].found()
endforeach
cli_dependencies = [
  tesseral_dep,
  reference_dep,
  netcdf,
  eccodes,
  decompressors,
  utf8proc,
  dl,
  dependency('threads'),
  json,
  blas,
  highway,
]
grib_loops = []
grib_sources = files('grib/absent.cpp')
if eccodes.found()
  grib_loops = files('grib/field_decoder.cpp', 'grib/grib_writer.cpp', 'grib/message.cpp')
  grib_sources = files(
    'grib/axis_coordinates.cpp',
    'grib/grib_files.cpp',
    'grib/grib_source.cpp',
    'grib/grid_carrier.cpp',
    'grib/leading_axes.cpp',
    'grib/message_index.cpp',
    'grib/message_keys.cpp',
    'grib/message_times.cpp',
    'grib/qualifiers.cpp',
    'grib/repeated_messages.cpp',
  )
endif
zarr_loops = has_zarr ? files('zarr/chunk_decoding.cpp', 'zarr/zarr_store.cpp') : files('zarr/absent.cpp')
cli_loops = static_library(
  'tesseral_cli_loops',
  'arrays.cpp',
  'bench/machine_rates.cpp',
  'bench/transform_suite.cpp',
  'cf/value_coding.cpp',
  'cf/variable_reader.cpp',
  'files/coefficient_forms.cpp',
  'files/gaps.cpp',
  'files/input.cpp',
  'files/output.cpp',
  'files/pole_rows.cpp',
  'grib/geometry.cpp',
  'source/rearranged.cpp',
  'validate/linear_suite.cpp',
  'validate/references.cpp',
  'validate/report.cpp',
  'validate/transform_suite.cpp',
  grib_loops,
  zarr_loops,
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
  'files/conversion.cpp',
  'files/domain.cpp',
  'files/file_facts.cpp',
  'files/lane.cpp',
  'files/progress.cpp',
  'files/regrid.cpp',
  'files/slice_arrays.cpp',
  'files/spectra.cpp',
  'files/spectrum.cpp',
  'files/spectrum_plot.cpp',
  'files/spectrum_table.cpp',
  'files/transforms.cpp',
  'files/wind.cpp',
  'validate/convolution_suite.cpp',
  'validate/step_suite.cpp',
  'validate/validate.cpp',
  dependencies: cli_dependencies,
  override_options: cli_text_options,
)
cli_formats = static_library(
  'tesseral_cli_formats',
  'cf/array_file.cpp',
  'cf/cf_source.cpp',
  'cf/coordinates.cpp',
  'cf/grid_mapping.cpp',
  'cf/point_lists.cpp',
  'files/choice.cpp',
  'files/components.cpp',
  'files/open_source.cpp',
  'files/vector_choice.cpp',
  'files/wind_pair.cpp',
  'grib/sections.cpp',
  'netcdf/classic_size.cpp',
  'netcdf/netcdf_file.cpp',
  'netcdf/netcdf_writer.cpp',
  'netcdf/output_contents.cpp',
  'netcdf/output_file.cpp',
  'netcdf/space_description.cpp',
  'source/coefficient_format.cpp',
  'source/coordinate_values.cpp',
  'source/joined_axis.cpp',
  'source/joined_field.cpp',
  'source/joined_source.cpp',
  'source/json_forms.cpp',
  'source/links.cpp',
  'source/listed_points.cpp',
  'source/selection.cpp',
  'source/source.cpp',
  'source/stored_grid.cpp',
  'source/time_units.cpp',
  'source/values.cpp',
  'zarr/array_metadata.cpp',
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
