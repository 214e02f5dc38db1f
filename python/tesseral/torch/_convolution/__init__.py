"""The spectral convolution: its module and its operators."""
