"""Commands. The only place that knows argv."""
