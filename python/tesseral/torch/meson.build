torch_files = [
  '__init__.py',
  '_any_grid.py',
  '_callers.py',
  '_clipping.py',
  '_collectives.py',
  '_compiler.py',
  '_cuts.py',
  '_dtensors.py',
  '_layer_operators.py',
  '_layers.py',
  '_local_shards.py',
  '_meshes.py',
  '_operator.py',
  '_patch.py',
  '_plan.py',
  '_shard_states.py',
  '_shard_tensors.py',
  '_shards.py',
  '_transform_operators.py',
  '_transform_plan.py',
  '_transforms.py',
  'distributed.py',
]
foreach name : torch_files
  configure_file(input: name, output: name, copy: true, install: is_wheel, install_dir: package_folder / 'torch')
endforeach
