"""The tensor-parallel layers: their modules and their operators."""
