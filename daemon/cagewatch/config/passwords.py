"""Fills in the `${NAME}` of a camera's or broker's address, so that the config need not hold a password."""

import os
import re
from pathlib import Path
from urllib.parse import quote

from cagewatch.capture.source import scrubbed
from cagewatch.errors import InputError

PLACEHOLDER = re.compile(r"\$\{(\w[\w.-]*)\}")


def with_passwords(address: str) -> str:
    """Values are taken literally: an @, / or % in a password needs no escaping."""
    if "${" in PLACEHOLDER.sub("", address):
        raise InputError(f"{scrubbed(address)}: write a password as ${{NAME}}, with letters, digits and _.")
    return PLACEHOLDER.sub(lambda match: quote(_secret(match[1]), safe=":"), address)


def _secret(name: str) -> bytes:
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    if folder and (credential := Path(folder, name)).exists():
        return credential.read_bytes().rstrip(b"\r\n")
    if name not in os.environ:
        raise InputError(
            f"${{{name}}} has no value. Set the environment variable {name}, or give the service a "
            "credential of that name."
        )
    return os.fsencode(os.environ[name])
