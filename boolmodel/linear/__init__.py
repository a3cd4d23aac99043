"""Learners on normal scores: a discriminant, an oblique tree, and a committee.

Nothing here knows of images.
"""
