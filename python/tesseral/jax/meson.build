foreach name : ['__init__.py', '_plan.py', '_primitive.py', '_transforms.py', 'dinosaur.py']
  configure_file(input: name, output: name, copy: true, install: is_wheel, install_dir: package_folder / 'jax')
endforeach
