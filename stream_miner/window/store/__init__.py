"""What is kept for each key: its BVTable, and the policy by which baskets leave it."""
