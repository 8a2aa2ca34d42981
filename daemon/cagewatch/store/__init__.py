"""The data directory, whose format `docs/store.md` defines, and what reads either it or a file.

The latter are `sources` for tracks, and `examples`, `targets` and `labelling` for tracks with labels.
"""
