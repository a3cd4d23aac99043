"""Grey-level handling and the texture descriptors."""
