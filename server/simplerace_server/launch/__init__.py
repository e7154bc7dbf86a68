"""Finding, building and starting a bot."""
