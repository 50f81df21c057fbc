"""The HTTP API, the page and the view's metrics."""
