"""CT studies: reading, outlining, measuring and the second read."""
