"""From files, tables and frames to baskets."""
