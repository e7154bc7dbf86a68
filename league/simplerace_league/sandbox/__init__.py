"""Running code that was handed in: bubblewrap, its limits, and checks of the host."""
