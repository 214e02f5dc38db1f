if not has_cuda
  test('CUDA headers not found', python, args: ['-c', 'raise SystemExit(77)'], suite: 'cuda')
  subdir_done()
endif

emulator = shared_library(
  'cuda_emulator',
  'cublas.cpp',
  'cufft.cpp',
  'graphs.cpp',
  'machine.cpp',
  'nccl.cpp',
  'nccl_link.cpp',
  'runtime.cpp',
  dependencies: [cuda_headers, blas, fftw, mpi],
)

# The back end's own sources, with the kernels compiled as C++. It is never installed.
emulated_module = shared_module(
  'tesseral_emulated_cuda',
  'kernels.cpp',
  cuda_host_sources,
  include_directories: [public_includes, private_includes, test_includes, include_directories('../../cuda')],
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
  'contracts_test.cpp',
  'counts_test.cpp',
  'emulator_test.cpp',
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
cuda_launches = [
  ['conformance', mpi_tests, 1, conformance, {}],
  ['collectives over NCCL', mpi_tests, 2, '[collectives]', {'TESSERAL_TEST_TRANSPORT': 'nccl'}],
  ['conformance over NCCL', mpi_tests, 4, conformance + ',[four],[faults]', {'TESSERAL_TEST_TRANSPORT': 'nccl'}],
  ['conformance over NCCL', mpi_tests, 6, conformance, {'TESSERAL_TEST_TRANSPORT': 'nccl'}],
  ['conformance over MPI', mpi_tests, 4, conformance + ',[four],[faults],[timeout]', {'TESSERAL_EMULATED_GPUS': '1'}],
  ['conformance over MPI', mpi_tests, 6, conformance, {'TESSERAL_EMULATED_GPUS': '2'}],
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
  ['the kernels of 0.1', mpi_tests, 1, '[weather]', {'TESSERAL_CUDA_KERNELS': '0.1'}],
  ['without NCCL', emulator_tests, 2, '[no-nccl]', {'TESSERAL_NCCL_LIBRARY': 'absent.so'}],
  ['the emulator itself', emulator_tests, 2, '[emulator]', {}],
]
foreach launch : cuda_launches
  ranks = launch[2].to_string()
  suites = launch[1].name() == 'mpi_tests' and launch[2] > 1 ? {'suite': ['cuda', 'slow']} : {}
  test(launch[0] + ' on ' + ranks, mpirun, args: ['-n', ranks, launch[1], ranks, launch[3]], env: emulated + launch[4], kwargs: shared + suites)
endforeach
test('validate on 4', mpirun, args: ['-n', '4', program, 'validate', '--device', 'cuda', '--suite', 'all', '--grid', 'F32'], env: emulated, kwargs: shared)

test('a step on 4', mpirun, args: ['-n', '4', program, 'validate', '--device', 'cuda', '--step', '--grid', 'O12', '--ownership', 'equal-regions'], env: emulated, kwargs: shared)

if has_fortran
  # The same program runs on a real GPU.
  fortran_source = files('../gpu/fortran_check.f90')
  executable('fortran_on_gpu', fortran_source, dependencies: [tesseral_fortran_dep, nvidia['cudart_static'], dl], override_options: no_unity)
  fortran_emulated = executable('fortran_emulated', fortran_source, link_with: emulator, dependencies: tesseral_fortran_dep, override_options: no_unity)
  test('Fortran', fortran_emulated, env: emulated, kwargs: shared)
endif

# Skipped where there is no GPU.
test('conformance on a real GPU', python, args: ['-B', files('../gpu/check.py'), '--only', 'conformance', 'ranks'], suite: 'gpu', depends: cuda_module, timeout: 3600)
