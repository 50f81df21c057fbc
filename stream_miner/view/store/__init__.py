"""How a table is held: its rows, their recent counts, and what the messages left out."""
