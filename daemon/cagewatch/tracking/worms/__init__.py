"""C. elegans, as midlines that are carried through coils and collisions."""
