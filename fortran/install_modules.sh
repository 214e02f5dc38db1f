#!/bin/sh
# Installs the module files from the folder $1 into $2 under the prefix. Meson has no rule for them.
set -eu
case $2 in
  /*) folder=${DESTDIR:-}$2 ;;
  *) folder=$MESON_INSTALL_DESTDIR_PREFIX/$2 ;;
esac
mkdir -p "$folder"
cp "$1"/*.mod "$folder"
