foreach name : [
  '__init__.py',
  'callers.py',
  'clipping.py',
  'cuts.py',
  'device_meshes.py',
  'dtensors.py',
  'local_shards.py',
  'parameters.py',
  'sharded.py',
  'states.py',
]
  configure_file(input: name, output: name, install_dir: torch_folder / '_sharding', kwargs: copied)
endforeach
