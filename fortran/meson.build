wants_fortran = get_option('fortran').disable_auto_if(is_wheel).require(has_mpi, error_message: 'the Fortran module needs MPI')
mpifort = find_program(get_option('mpifort'), required: wants_fortran)
has_fortran = mpifort.found() and add_languages('fortran', native: false, required: wants_fortran)
if not has_fortran
  subdir_done()
endif

# Meson's own MPI dependency lacks the folder of mpi_f08. Open MPI and MPICH both answer -show.
mpi_fortran_folders = []
mpi_fortran_libraries = []
foreach word : run_command(mpifort, '-show', check: false).stdout().split()
  mpi_fortran_folders += word.startswith('-I') ? word : []
  mpi_fortran_libraries += word.startswith('-L') or word.startswith('-l') ? word : []
endforeach
mpi_fortran = declare_dependency(compile_args: mpi_fortran_folders, link_args: mpi_fortran_libraries)
probe = '''subroutine probe(x)
  use mpi_f08
  real :: x(..)
  select rank (x)
  end select
end'''
has_fortran = meson.get_compiler('fortran').compiles(probe, args: mpi_fortran_folders, name: 'mpi_f08 and select rank')
if not has_fortran
  assert(not wants_fortran.enabled(), 'the Fortran module needs a Fortran 2018 compiler that reads mpi_f08')
  subdir_done()
endif

# Fortran has no templates, so each type gets a copy of four files.
typed_views = []
typed_calls = []
typed_sets = []
foreach kind, dtype : {'real32': 0, 'real64': 1}
  foreach type, step : {'real': 0, 'complex': 2}
    typed_views += configure_file(
      input: 'tesseral_views.f90.in',
      output: 'tesseral_views_@0@_@1@.f90'.format(type, kind),
      configuration: {'TYPE': type, 'KIND': kind, 'DTYPE': dtype + step},
    )
    typed_calls += configure_file(
      input: 'tesseral_operators.f90.in',
      output: 'tesseral_operators_@0@_@1@.f90'.format(type, kind),
      configuration: {'TYPE': type, 'KIND': kind},
    )
    typed_sets += configure_file(
      input: 'tesseral_sets.f90.in',
      output: 'tesseral_sets_@0@_@1@.f90'.format(type, kind),
      configuration: {'TYPE': type, 'KIND': kind},
    )
  endforeach
  typed_calls += configure_file(
    input: 'tesseral_calls.f90.in',
    output: 'tesseral_calls_@0@.f90'.format(kind),
    configuration: {'KIND': kind},
  )
endforeach
c_functions = configure_file(
  input: ['../include/tesseral/tesseral.h', '../generators/fortran_interface.py'],
  output: 'tesseral_c_functions.f90',
  command: [find_program('../generators/fortran_interface.py'), '@INPUT0@'],
  capture: true,
)
# Each uses only those before it.
fortran_sources = [
  c_functions,
  files('tesseral_c.f90', 'tesseral_ranks.f90', 'tesseral_objects.f90', 'tesseral_steps.f90'),
  typed_views,
  typed_calls,
  typed_sets,
  files('tesseral.f90'),
]

fortran_library = shared_library(
  'tesseral_fortran',
  fortran_sources,
  link_with: library,
  dependencies: mpi_fortran,
  override_options: no_unity,
  version: meson.project_version(),
  install: true,
  install_rpath: '$ORIGIN',
)
tesseral_fortran_dep = declare_dependency(link_with: [fortran_library, library], dependencies: mpi_fortran)
meson.override_dependency('tesseral-fortran', tesseral_fortran_dep)

# A module file belongs to one compiler. For the others, the source is installed as one file.
custom_target(
  input: fortran_sources,
  output: 'tesseral_module.f90',
  command: ['cat', '@INPUT@'],
  capture: true,
  install: true,
  install_dir: get_option('datadir') / 'tesseral',
)
meson.add_install_script(
  'install_modules.sh',
  fortran_library.full_path() + '.p',
  get_option('libdir') / 'fortran/tesseral',
)
