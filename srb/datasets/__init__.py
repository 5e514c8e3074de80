"""Demonstrations in robomimic's HDF5 layout: writing, reading and exporting. See docs/datasets.md."""
