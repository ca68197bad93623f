"""Live signals, and the home folder and file primitives that every other package builds on."""
