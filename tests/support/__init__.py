"""What the tests and the benchmark share: running programs, and building their input files."""
