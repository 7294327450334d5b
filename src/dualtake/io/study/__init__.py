"""study.toml, the layout of a study, and its first draft."""
