"""An answer at every pixel."""
