"""Reading and writing images, manifests, tables and models."""
