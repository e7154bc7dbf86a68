"""The learning environments and `evaluate`, which users import from the SDK."""
