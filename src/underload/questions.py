"""The book's questions. Each file in labs/questions/ holds those of one page.

They are kept out of the cells, whose source a notebook shows, and out of the labs' own folders,
where an edit would discard the lab's cached run.
"""

import tomllib
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from underload.errors import UnderloadError, unknown
from underload.paths import LABS

FOLDER = LABS / "questions"


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, str_min_length=1)


class Choice(_Table):
    """Its text is under the key `right` or `wrong`. All text is Markdown."""

    right: str | None = None
    wrong: str | None = None
    why: str

    @property
    def text(self) -> str:
        return self.right or self.wrong or ""

    @model_validator(mode="after")
    def _is_right_or_wrong(self) -> Self:
        if (self.right is None) == (self.wrong is None):
            raise ValueError("a choice needs either `right` or `wrong`")
        return self


class Question(_Table):
    ask: str
    choices: list[Choice] = Field(alias="choice", min_length=2, max_length=6)

    @model_validator(mode="after")
    def _has_one_answer(self) -> Self:
        if (count := sum(choice.right is not None for choice in self.choices)) != 1:
            raise ValueError(f"a question needs one right choice, not {count}")
        return self


class _File(_Table):
    question: list[Question] = Field(min_length=1)


def files() -> dict[str, Path]:
    return {file.stem: file for file in sorted(FOLDER.glob("*.toml"))}


def read(name: str) -> list[Question]:
    known = files()
    if name not in known:
        raise unknown("set of questions", name, known)
    file = known[name]
    try:
        return _File.model_validate(tomllib.loads(file.read_text("utf-8-sig"))).question
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UnderloadError(f"{file} is not TOML: {error}") from None
    except ValidationError as error:
        first = error.errors()[0]
        place = " ".join(str(key + 1) if isinstance(key, int) else key for key in first["loc"])
        raise UnderloadError(
            f"{file}, {place}: {first['msg'].removeprefix('Value error, ')}."
        ) from None
