"""Perner's two papers: their configurations as presets, and their experiments as studies."""
