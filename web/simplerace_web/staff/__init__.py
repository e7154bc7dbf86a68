"""The staff's pages, and the long tasks that they start."""
