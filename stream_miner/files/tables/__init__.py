"""Tables, from CSV, Parquet or a frame. Python sees distinct values only, never rows."""
