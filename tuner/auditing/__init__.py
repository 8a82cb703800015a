"""Carries out `audit`. It starts nothing, and stores nothing but its page."""
