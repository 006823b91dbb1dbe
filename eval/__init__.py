"""Measurements of Alexandria: retrieval quality, speed and memory."""
