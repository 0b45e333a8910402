"""From YAML and overrides to settings. The only place that knows Hydra."""
