"""The Boolean model: simulate it, compute its closed forms, estimate it."""
