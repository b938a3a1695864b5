"""A budget from TOML."""

import tomllib
from pathlib import Path

from underload.capacity.assess import Assessment, assess
from underload.errors import UnderloadError


def assess_toml(text: str) -> Assessment:
    try:
        values = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise UnderloadError(f"not valid TOML: {error}.") from None
    return assess(values)


def assess_file(file: Path) -> Assessment:
    try:
        return assess_toml(file.read_text("utf-8-sig"))
    except OSError as error:
        raise UnderloadError(f"Cannot read {file}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UnderloadError(f"{file} is not UTF-8, which TOML requires. Save it so.") from None
    except UnderloadError as error:
        raise UnderloadError(f"{file}: {error}") from None
