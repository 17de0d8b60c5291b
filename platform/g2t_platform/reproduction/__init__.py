"""Reproduces the papers' tables: one sweep per dataset, compared with the published values."""
