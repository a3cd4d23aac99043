"""The mathematics of binary images."""
