"""A table as CSV, Markdown or LaTeX, and the template of the page."""
