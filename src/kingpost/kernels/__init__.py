"""Compiling, vector instructions, random numbers and bins. The only code that writes LLVM."""
