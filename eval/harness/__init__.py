"""The parts of `eval/run_why_how.py`: data sets in, systems run, figures out."""
