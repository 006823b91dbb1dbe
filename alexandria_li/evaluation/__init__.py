"""Scoring a library that has no labelled questions."""
