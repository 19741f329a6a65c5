"""What can be learnt of a problem before it is solved."""
