# The fuzzers' seeds, and the inputs that have broken them.
foreach name : ['attributes', 'grib_geometry', 'grib_sections', 'grid_recognition', 'listed_points', 'options', 'safetensors', 'selection', 'zarr']
  library_dep = name == 'safetensors' ? internals_dep : cli_dep
  replay = executable('replay_' + name, name + '.cpp', 'replay.cpp', dependencies: library_dep, override_options: quick_build)
  test(name, replay, args: meson.current_source_dir() / 'inputs' / name, suite: 'fuzz')
endforeach
