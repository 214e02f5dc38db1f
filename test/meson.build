# Catch2 2 is a header, and Catch2 3 a library. Both have this name.
catch2 = dependency('catch2', include_type: 'system')
fftw = dependency('fftw3', include_type: 'system')
mpirun = find_program('mpirun', 'mpiexec')
python = find_program(get_option('python') == '' ? 'python3' : get_option('python'))

apart = {'exe_wrapper': find_program('support/own_temporary_folder')}
# These suites need a large download, or several whole builds.
add_test_setup('usual', exclude_suites: ['cdo', 'jax', 'packaging', 'torch'], is_default: true, kwargs: apart)
add_test_setup('all', kwargs: apart)
# A test that takes more than about ten seconds is also in the suite 'slow', unless no other covers its subject.
add_test_setup('quick', exclude_suites: ['cdo', 'jax', 'packaging', 'torch', 'slow'], kwargs: apart)

# Test code is mostly assertions, which optimize slowly and gain nothing.
quick_build = ['optimization=1']
test_includes = include_directories('.')
support_headers = declare_dependency(compile_args: unsanitized, include_directories: test_includes, dependencies: [catch2, json])
support = static_library(
  'test_support',
  'support/allocations.cpp',
  'support/arrays.cpp',
  'support/hurried_clock.cpp',
  'support/steps.cpp',
  'support/transforms.cpp',
  include_directories: public_includes,
  dependencies: support_headers,
  cpp_args: '-DTESSERAL_FIXTURES="@0@"'.format(meson.current_source_dir() / 'fixtures'),
  override_options: quick_build,
)
# Catch2 2 compiles its whole implementation here.
runner = static_library('test_runner', 'support/runner.cpp', dependencies: support_headers, override_options: 'optimization=0')
support_dep = declare_dependency(link_whole: [support, runner], dependencies: [support_headers, reference_dep])

unit_tests = executable(
  'unit_tests',
  'unit/butterfly_test.cpp',
  'unit/contracts_test.cpp',
  'unit/ectrans_test.cpp',
  'unit/gemm_test.cpp',
  'unit/kernels_test.cpp',
  'unit/known_answers_test.cpp',
  'unit/layout_test.cpp',
  'unit/main.cpp',
  'unit/mesh_choice_test.cpp',
  'unit/narrow_floats_test.cpp',
  'unit/reference_test.cpp',
  'unit/ring_grids_test.cpp',
  'unit/schedule_test.cpp',
  'unit/stand_in_needs_test.cpp',
  'unit/steps_test.cpp',
  'unit/threads_test.cpp',
  'unit/weather_test.cpp',
  dependencies: [support_dep, internals_dep, fftw],
  override_options: quick_build,
)
foreach tag : ['answers', 'butterfly', 'contracts', 'independent', 'kernels', 'large', 'layout', 'reference']
  # The large problems take many minutes under the sanitizers.
  suites = tag == 'large' ? ['unit', 'slow'] : ['unit', 'sanitized']
  test(tag, unit_tests, args: '[@0@]'.format(tag), suite: suites, timeout: 600)
endforeach

on_ranks_dep = declare_dependency(
  link_whole: static_library(
    'test_ranks',
    'mpi/main.cpp',
    'mpi/mpi_launcher.cpp',
    'mpi/thread_launcher.cpp',
    'mpi/world.cpp',
    dependencies: [support_headers, tesseral_dep],
    override_options: quick_build,
  ),
  dependencies: [support_dep, tesseral_dep],
)
mpi_tests = executable(
  'mpi_tests',
  'mpi/checkpoint_test.cpp',
  'mpi/collectives_test.cpp',
  'mpi/convolution_test.cpp',
  'mpi/entry_points_test.cpp',
  'mpi/faults_test.cpp',
  'mpi/kernel_shapes_test.cpp',
  'mpi/layers.cpp',
  'mpi/linear_test.cpp',
  'mpi/lm_head_test.cpp',
  'mpi/mesh_test.cpp',
  'mpi/messages_test.cpp',
  'mpi/narrow_floats_test.cpp',
  'mpi/nccl_alone_test.cpp',
  'mpi/operators_test.cpp',
  'mpi/properties_test.cpp',
  'mpi/ring_grids_test.cpp',
  'mpi/steps_test.cpp',
  'mpi/transform_test.cpp',
  'mpi/weather_test.cpp',
  'mpi/workspace_test.cpp',
  include_directories: private_includes,
  dependencies: on_ranks_dep,
  override_options: quick_build,
)
# A launch of n ranks covers every mesh of n ranks.
launches = {
  'transform': [1, 2, 3, 4, 6, 7, 12],
  'weather': [1, 2, 3, 4, 6, 7],
  'collectives': [1, 2, 3, 4, 6],
  'layers': [1, 2, 3, 4, 6],
  'two': [2],
  'four': [4],
  'sixteen': [16],
  'faults': [4],
  'host-faults': [4],
  'memory': [4],
  'six': [6],
  'timeout': [4],
  'entry-points': [4],
  'late-rank': [4],
  'allocations': [4],
  'leaks': [4],
  'properties': [4, 6, 12],
}
foreach tag, counts : launches
  foreach ranks : counts
    is_slow = ranks > 4 or tag in ['allocations', 'leaks', 'late-rank']
    is_sanitized = ranks == 4 and tag not in ['allocations', 'leaks']
    test(
      '@0@ on @1@'.format(tag, ranks),
      mpirun,
      args: ['-n', ranks.to_string(), mpi_tests, ranks.to_string(), '[@0@]'.format(tag)],
      suite: ['mpi'] + (is_sanitized ? ['sanitized'] : []) + (is_slow ? ['slow'] : []),
      timeout: 600,
    )
  endforeach
endforeach

foreach ranks : ['2', '3', '4']
  test(
    'lent arrays on ' + ranks,
    mpirun,
    args: ['-n', ranks, mpi_tests, ranks, '[collectives],[layers]'],
    env: {'TESSERAL_TEST_TRANSPORT': 'lending'},
    suite: 'mpi',
    timeout: 600,
  )
endforeach
test('a stall', python, args: [files('mpi/test_stall.py'), mpirun.full_path(), mpi_tests], suite: 'mpi', timeout: 600)

# The same cases on a host's communicator, with threads as ranks.
thread_launches = {
  'transform': [64],
  'collectives': [7, 64],
  'weather': [6],
  'layers': [6],
  'six': [6],
  'sixteen': [16],
  'faults': [4],
  'host-faults': [4],
  'timeout': [4],
  'entry-points': [4],
  'late-rank': [4],
  'allocations': [4],
  'properties': [4],
}
foreach tag, counts : thread_launches
  foreach ranks : counts
    is_slow = ranks == 64 or tag in ['allocations', 'late-rank']
    test(
      '@0@ on @1@ threads'.format(tag, ranks),
      mpi_tests,
      args: ['--threads', ranks.to_string(), '[@0@]~[mpi]'.format(tag)],
      suite: ['threads'] + (is_slow ? ['slow'] : []) + (tag in ['faults', 'six'] or ranks == 7 ? ['sanitized'] : []),
      timeout: 600,
    )
  endforeach
endforeach

# Apart, because it links netCDF.
sample_tests = executable(
  'sample_tests',
  'mpi/samples_test.cpp',
  dependencies: [on_ranks_dep, cli_dep],
  override_options: quick_build,
)
foreach ranks : ['1', '4', '6']
  test('samples on ' + ranks, mpirun, args: ['-n', ranks, sample_tests, ranks], suite: 'mpi', timeout: 600)
endforeach

# Run by gpt2/compare.py.
executable('gpt2_layers', 'gpt2/run_layers.cpp', dependencies: tesseral_dep)

corrupter = shared_module('corrupt_messages', 'cli/corrupt_messages.cpp', dependencies: mpi)
schedule_counts = executable('schedule_counts', 'cli/schedule_counts.cpp', dependencies: [internals_dep, cli11], override_options: cli_text_options)
program_tests = {
  'env': {
    'TESSERAL_PROGRAM': program.full_path(),
    'TESSERAL_MPIRUN': mpirun.full_path(),
    'TESSERAL_CORRUPTER': corrupter.full_path(),
    'TESSERAL_SCHEDULE_COUNTS': schedule_counts.full_path(),
    'TESSERAL_SIMULATOR': simgrid.found() ? simulator.full_path() : '',
    'TESSERAL_SHALLOW_WATER': shallow_water.full_path(),
    'PYTHONPATH': meson.project_build_root() / 'python',
  },
  'depends': [program, corrupter, schedule_counts, shallow_water] + (simgrid.found() ? [simulator] : []),
  'timeout': 600,
}
foreach name : [
  'commands',
  'components',
  'file_commands',
  'file_forms',
  'gaps',
  'grib',
  'grib_axes',
  'grib_output',
  'jobs',
  'limits',
  'metadata',
  'rings',
  'samples',
  'scaling',
  'several_inputs',
  'shallow_water',
  'winds',
  'zarr',
]
  suites = name in ['file_commands', 'grib', 'limits', 'scaling'] ? ['cli'] : ['cli', 'slow']
  suites += name in ['components', 'grib', 'grib_axes', 'grib_output', 'jobs', 'rings', 'several_inputs', 'winds', 'zarr'] ? ['sanitized'] : []
  test(name, python, args: ['-B', files('cli/test_@0@.py'.format(name))], suite: suites, kwargs: program_tests)
endforeach
if simgrid.found()
  test('simulator', python, args: ['-B', files('cli/test_simulator.py')], suite: 'cli', kwargs: program_tests)
endif
test('outputs in CDO', python, args: ['-B', files('cli/test_cdo.py')], suite: 'cdo', kwargs: program_tests)

subdir('cuda_emulator')
subdir('bindings')
subdir('compat')
if has_ectrans
  subdir('ectrans')
endif
subdir('fuzz')

foreach name, ranks : example_ranks
  test(name, mpirun, args: ['-n', ranks.to_string(), examples[name]], suite: 'examples', timeout: 600)
endforeach

test('options', options_generator, args: 'check', suite: 'source')
foreach name : ['docs', 'layering']
  test(name, python, args: files('test_@0@.py'.format(name)), suite: 'source')
endforeach
