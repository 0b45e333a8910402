"""Standard suites of other packages, each set up as its protocol says."""
