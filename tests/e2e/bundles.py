"""Looks into what `bundle` wrote."""

import zipfile


def files_in(archive):
    with zipfile.ZipFile(archive) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


def numbers_in(value):
    if isinstance(value, dict | list):
        return [
            number for item in (value.values() if isinstance(value, dict) else value) for number in numbers_in(item)
        ]
    return [] if isinstance(value, str) else [value]
