"""Checks and timings for a GPU. They need neither `g2t_platform` nor a download."""
