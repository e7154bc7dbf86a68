"""Pages, the viewer and the HTTP API."""
