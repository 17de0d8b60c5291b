"""Builds a sweep's report from storage, and renders it as HTML, Markdown, LaTeX and CSV."""
