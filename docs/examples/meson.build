# Each example, and the ranks that the tests run it on.
example_ranks = {'first_transform': 4, 'global_mean': 1, 'model_arrays': 6, 'neural_operator': 8, 'winds': 4}
examples = {}
foreach name, ranks : example_ranks
  examples += {name: executable(name, name + '.cpp', dependencies: tesseral_dep)}
endforeach
examples += {'smoothing': executable('smoothing', 'smoothing.c', dependencies: [tesseral_dep, compiler.find_library('m')])}
example_ranks += {'smoothing': 3}
if has_fortran
  foreach name, ranks : {'model_step': 6, 'winds_with_halos': 4}
    examples += {name: executable(name, name + '.f90', dependencies: tesseral_fortran_dep, override_options: no_unity)}
    example_ranks += {name: ranks}
  endforeach
endif
shallow_water = executable('shallow_water', 'shallow_water.cpp', dependencies: tesseral_dep)
