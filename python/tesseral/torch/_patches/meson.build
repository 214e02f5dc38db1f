foreach name : ['__init__.py', 'anemoi.py', 'convolutions.py', 'harmonics.py', 'rebinding.py']
  configure_file(input: name, output: name, install_dir: torch_folder / '_patches', kwargs: copied)
endforeach
