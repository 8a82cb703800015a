"""Keeps the secret of a URI out of messages, stores and reports."""

import re

# In an Azure URI, the word before @ is the container, and the secret is its signature.
SECRET = re.compile(r"(?<=://)(?<!abfs://)(?<!abfss://)[^/\s]*@|(?<=[?&]sig=)[^&\s]*")


def without_passwords(text: str) -> str:
    return SECRET.sub("", text)
