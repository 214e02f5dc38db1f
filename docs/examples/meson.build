# Each example, and the ranks that the tests run it on.
example_ranks = {'first_transform': 4, 'model_arrays': 6, 'neural_operator': 8, 'winds': 4}
examples = {}
foreach name, ranks : example_ranks
  examples += {name: executable(name, name + '.cpp', dependencies: tesseral_dep)}
endforeach
shallow_water = executable('shallow_water', 'shallow_water.cpp', dependencies: tesseral_dep)
