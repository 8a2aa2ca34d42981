"""The files that cagewatch reads and writes, its own and other programs'."""
