"""A module for each paper, whose `STUDY` lists its steps."""
