"""Name the step and the likely cause of a fault, from measurements alone."""
