"""Hashes of rows, which decide the runs' keys."""

import hashlib
import json

import pandas as pd

from analysis.metrics.counts import STRATUM


def fingerprint(rows: pd.DataFrame) -> str:
    """Of the values alone, so it survives any change of file format or of pandas."""
    hashed = hashlib.sha256()
    for name in sorted(rows.columns):
        hashed.update(json.dumps([name, rows[name].tolist()]).encode())
    return hashed.hexdigest()[:20]


def content_fingerprint(rows: pd.DataFrame) -> str:
    """Of what a recipe sees that reads neither ids nor categories."""
    return fingerprint(rows.drop(columns=["id", "category", "condition", STRATUM], errors="ignore"))
