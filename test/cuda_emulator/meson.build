if not has_cuda
  test('CUDA headers not found', python, args: ['-c', 'raise SystemExit(77)'], suite: 'cuda')
  subdir_done()
endif

emulator = shared_library(
  'cuda_emulator',
  'cublas.cpp',
  'cufft.cpp',
  'fibers.cpp',
  'graphs.cpp',
  'machine.cpp',
  'memory_checks.cpp',
  'nccl.cpp',
  'nccl_link.cpp',
  'runtime.cpp',
  'traffic.cpp',
  'warp_instructions.cpp',
  include_directories: public_includes,
  cpp_args: '-fno-semantic-interposition',
  dependencies: [cuda_headers, blas, fftw, mpi, dependency('boost', modules: 'context', include_type: 'system')],
)

# The back end's own sources, with the kernels compiled as C++. It is never installed.
emulated_module = shared_module(
  'tesseral_emulated_cuda',
  'kernels.cpp',
  'probe.cpp',
  cuda_host_sources,
  include_directories: [public_includes, private_includes, test_includes, cuda_includes],
  cpp_args: version_define,
  link_with: [library, emulator],
  dependencies: [cuda_headers, dl],
  link_args: '-Wl,--no-undefined',
  gnu_symbol_visibility: 'inlineshidden',
)

emulator_tests = executable(
  'emulator_tests',
  'aware_mpi.cpp',
  'backend_test.cpp',
  'blocks_test.cpp',
  'contracts_test.cpp',
  'counts_test.cpp',
  'emulator_test.cpp',
  'traffic_test.cpp',
  'xla_test.cpp',
  '../../python/xla/handlers.cpp',
  include_directories: cuda_includes,
  link_with: emulator,
  dependencies: [on_ranks_dep, cuda_headers],
  override_options: quick_build,
)

emulated = {
  'TESSERAL_TEST_DEVICE': 'cuda',
  'TESSERAL_CUDA_MODULE': emulated_module.full_path(),
  'TESSERAL_NCCL_LIBRARY': emulator.full_path(),
  'OPENBLAS_NUM_THREADS': '1',
}
shared = {'suite': 'cuda', 'depends': emulated_module, 'timeout': 900}

# The conformance suite is the CPU's tests, on another device.
test('one rank', unit_tests, args: '[answers],[reference],[independent]', env: emulated, kwargs: shared + {'suite': ['cuda', 'slow']})
conformance = '[transform],[collectives],[layers]'
libraries = {'TESSERAL_CUDA_METHOD': 'libraries'}
cuda_launches = [
  ['conformance', mpi_tests, 1, conformance, {}],
  ['collectives over NCCL', mpi_tests, 2, '[collectives]', {'TESSERAL_TEST_TRANSPORT': 'nccl'}],
  ['conformance over NCCL', mpi_tests, 4, conformance + ',[four],[faults]', {'TESSERAL_TEST_TRANSPORT': 'nccl'}],
  ['conformance over MPI', mpi_tests, 4, conformance + ',[four],[faults],[timeout]', {'TESSERAL_EMULATED_GPUS': '1'} + libraries],
  ['shapes', mpi_tests, 1, '[shapes]', {}],
  ['shapes in little shared memory', mpi_tests, 1, '[shapes]', {'TESSERAL_EMULATED_SHARED_KB': '99'}],
  ['the libraries', mpi_tests, 1, '[transform],[weather],[shapes]', libraries],
  ['weather', mpi_tests, 1, '[weather]', {}],
  ['weather over NCCL', mpi_tests, 4, '[weather]', {'TESSERAL_TEST_TRANSPORT': 'nccl'}],
  ['random steps', mpi_tests, 2, '[steps]', {'TESSERAL_DRAWS': '40'}],
  ['counts', emulator_tests, 1, '[counts]', {}],
  ['counts', emulator_tests, 4, '[counts]', {'TESSERAL_TEST_TRANSPORT': 'nccl'}],
  ['device', emulator_tests, 4, '[device]', {}],
  ['sizes', emulator_tests, 1, '[sizes]', {}],
  ['contracts', emulator_tests, 4, '[contracts]', {}],
  ['contracts of an old NCCL', emulator_tests, 4, '[contracts]', {'TESSERAL_EMULATED_NCCL': '22105'}],
  ['NCCL alone', mpi_tests, 1, '[nccl-alone]', {}],
  ['traffic', emulator_tests, 1, '[traffic]', {}],
  ['XLA', emulator_tests, 1, '[xla]', {}],
  ['thread blocks', emulator_tests, 1, '[blocks]', {}],
  ['without NCCL', emulator_tests, 2, '[no-nccl]', {'TESSERAL_NCCL_LIBRARY': 'absent.so'}],
  ['the emulator itself', emulator_tests, 2, '[emulator]', {}],
]
foreach launch : cuda_launches
  ranks = launch[2].to_string()
  suites = launch[1].name() == 'mpi_tests' and launch[2] > 1 ? {'suite': ['cuda', 'slow']} : {}
  test(launch[0] + ' on ' + ranks, mpirun, args: ['-n', ranks, launch[1], ranks, launch[3]], env: emulated + launch[4], kwargs: shared + suites)
endforeach
test('validate on 4', mpirun, args: ['-n', '4', program, 'validate', '--device', 'cuda', '--suite', 'all', '--grid', 'F32'], env: emulated, kwargs: shared)

test('HEALPix on 2', mpirun, args: ['-n', '2', program, 'validate', '--device', 'cuda', '--grid', 'H8:nested'], env: emulated, kwargs: shared)
test('a step on 4', mpirun, args: ['-n', '4', program, 'validate', '--device', 'cuda', '--step', '--grid', 'O12', '--ownership', 'equal-regions'], env: emulated, kwargs: shared)

# The same program runs on a real GPU.
probe = {'include_directories': [public_includes, private_includes, test_includes, cuda_includes]}
probe_sources = files('../gpu/instructions_check.cpp', '../../cuda/runtime/runtime.cpp')
executable('instructions_on_gpu', probe_sources, cuda_objects['kernel/self_check'], link_with: library, dependencies: cuda_runtime, kwargs: probe)
instructions_emulated = executable('instructions_emulated', probe_sources, 'probe.cpp', link_with: [library, emulator], dependencies: cuda_headers, kwargs: probe)
test('instructions', instructions_emulated, kwargs: shared)

if has_fortran
  # The same program runs on a real GPU.
  fortran_source = files('../gpu/fortran_check.f90')
  executable('fortran_on_gpu', fortran_source, dependencies: [tesseral_fortran_dep, nvidia['cudart_static'], dl], override_options: no_unity)
  fortran_emulated = executable('fortran_emulated', fortran_source, link_with: emulator, dependencies: tesseral_fortran_dep, override_options: no_unity)
  test('Fortran', fortran_emulated, env: emulated, kwargs: shared)
endif

# Skipped where there is no GPU.
test('conformance on a real GPU', python, args: ['-B', files('../gpu/check.py'), '--only', 'conformance', 'ranks'], suite: 'gpu', depends: cuda_module, timeout: 3600)
