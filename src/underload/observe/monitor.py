"""Type one command at aiomonitor's telnet prompt, and return what it prints."""

import asyncio
import re

from underload.errors import UnderloadError
from underload.stack.site import LOOPBACK

PROMPT = "monitor >>>"
# The server waits to be told a terminal type before it shows a prompt (RFC 1091).
TERMINAL_TYPE = b"\xff\xfa\x18\x00dumb\xff\xf0"
WINDOW_200_BY_50 = b"\xff\xfa\x1f\x00\xc8\x00\x32\xff\xf0"
ESCAPES = re.compile(rb"\xff\xfa.*?\xff\xf0|\xff[\xfb-\xfe].|\x1b\[[0-9;?]*[A-Za-z]|\r", re.DOTALL)


async def ask(port: int, command: str) -> str:
    try:
        async with asyncio.timeout(10):
            reader, writer = await asyncio.open_connection(LOOPBACK, port)
            try:
                writer.write(WINDOW_200_BY_50 + TERMINAL_TYPE)
                await _read_until(reader, re.escape(PROMPT))
                writer.write(command.encode() + b"\r")
                echo = re.escape(command)
                return (await _read_until(reader, rf"{echo} *\n(.*?)^{PROMPT} ?$"))[1].strip("\n")
            finally:
                writer.close()
    except OSError as error:
        raise UnderloadError(f"aiomonitor did not answer {command!r}: {error!r}") from None


async def _read_until(reader: asyncio.StreamReader, pattern: str) -> re.Match[str]:
    received = b""
    while chunk := await reader.read(65536):
        received += chunk
        text = ESCAPES.sub(b"", received).decode(errors="replace")
        if found := re.search(pattern, text, re.DOTALL | re.MULTILINE):
            return found
    raise ConnectionResetError("it closed the connection")
