"""Many runs from one command: what to run, where, and what is already done."""
