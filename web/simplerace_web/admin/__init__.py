"""The pages of the server's administrator."""
