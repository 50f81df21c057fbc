"""The EMAFCI search: from the baskets that leave and arrive to the table's changes."""
