"""Describes the graphs of a file, and prints the texts or writes them to an output file."""
