algo: {duelling: false}   # It would ask the user's module for one more output.
