"""Builds the core's config dataclasses from defaults, a profile, a spec and KEY=VALUE arguments."""
