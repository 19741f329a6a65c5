"""Pictures of solutions and regions. Matplotlib is imported only when one is drawn."""
