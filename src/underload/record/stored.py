"""A record's file."""

import os
from collections.abc import Iterator
from io import BufferedReader
from pathlib import Path
from typing import ClassVar, Self

from pydantic import BaseModel, ValidationError

from underload.errors import UnderloadError


class Stored(BaseModel):
    noun: ClassVar[str] = "a run record"

    def save(self, path: Path) -> None:
        """Write the record whole or not at all."""
        draft = path.with_name(f".{path.name}.{os.getpid()}")
        try:
            with draft.open("wb") as file:
                file.writelines(self._as_json())
            draft.replace(path)
        except OSError as error:
            raise UnderloadError(f"Cannot write the record to {path}: {error.strerror}.") from None
        finally:
            draft.unlink(missing_ok=True)

    def _as_json(self) -> Iterator[bytes]:
        yield self.model_dump_json().encode()

    @classmethod
    def _from_json(cls, file: BufferedReader) -> Self:
        return cls.model_validate_json(file.read().decode("utf-8-sig"))

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            with path.open("rb") as file:
                return cls._from_json(file)
        except OSError as error:
            raise UnderloadError(f"Cannot read {path}: {error.strerror}.") from None
        except UnicodeDecodeError:
            raise UnderloadError(f"{path} is not {cls.noun}: it is not UTF-8 text.") from None
        except ValidationError as error:
            first = error.errors()[0]
            if first["loc"] == ("format",):
                raise UnderloadError(
                    f"{path} has format {first['input']!r}, and this release reads format 1. "
                    "Upgrade fastapi-under-load to open it."
                ) from None
            place = ".".join(map(str, first["loc"])) or "the file"
            raise UnderloadError(f"{path} is not {cls.noun}: {place}: {first['msg']}.") from None
