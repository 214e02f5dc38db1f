# The fuzzers' seeds, and the inputs that have broken them.
foreach name, library_dep : {'grid_recognition': cli_dep, 'options': cli_dep, 'safetensors': internals_dep}
  replay = executable('replay_' + name, name + '.cpp', 'replay.cpp', dependencies: library_dep, override_options: quick_build)
  test(name, replay, args: meson.current_source_dir() / 'inputs' / name, suite: 'fuzz')
endforeach
