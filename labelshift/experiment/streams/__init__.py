"""How the class mix moves, and the rows that are drawn or replayed under it."""
