"""One solve in one space, and how good it is."""
