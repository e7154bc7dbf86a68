"""A league's folder. No other package holds SQL."""
