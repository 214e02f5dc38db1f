collectives_bench = executable('collectives', 'collectives.cpp', dependencies: [tesseral_dep, json], override_options: cli_text_options)

simgrid = dependency('simgrid', include_type: 'system', required: get_option('simulator'))
if simgrid.found()
  simulator = executable(
    'tesseral-simulated',
    cli_program,
    'simulator/cluster.cpp',
    'simulator/main.cpp',
    'simulator/messages.cpp',
    'simulator/rank.cpp',
    dependencies: [cli_without_ranks_dep, cli11, simgrid],
    override_options: cli_text_options,
  )
endif

if has_fortran
  executable('fortran_calls', 'fortran_calls.f90', dependencies: tesseral_fortran_dep, override_options: no_unity)
endif

if has_cuda
  executable('gpu_transform', 'gpu_transform.cpp', '../cli/arrays.cpp', include_directories: '../cli', dependencies: [tesseral_dep, json, cuda_runtime], override_options: cli_text_options)
endif

foreach precision : has_oracle ? ['dp', 'sp'] : []
  executable('routines_' + precision, 'stand_in_routines.F90', build_by_default: get_option('tests'), kwargs: on_debians_ectrans[precision])
endforeach
