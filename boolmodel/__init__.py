"""Classify images by texture and see why."""
