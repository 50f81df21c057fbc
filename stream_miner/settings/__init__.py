"""Settings, each declared once for the flag, the variable, the TOML key and the keyword."""
