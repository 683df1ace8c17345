"""The simulated world. Arrays in, arrays out: no files, no terminal, no learning."""
