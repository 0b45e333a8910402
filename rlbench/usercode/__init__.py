"""The user's own code: finding it, identifying it, trusting it, and sending it to workers."""
