"""Builds the manual as a static site, from the Markdown that a git host shows too."""
