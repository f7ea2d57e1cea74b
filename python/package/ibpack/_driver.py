"""Carries the commands of a conformance run to a device, and its replies back."""

import traceback
from collections.abc import AsyncIterable, Callable, Iterable
from inspect import isawaitable, iscoroutine
from typing import Any

from ._config import Config
from ._native import Engine
from ._types import Error


class Unsupported(Exception):
    """What a device raises when it is made, if it cannot have the settings."""

    __module__ = "ibpack.conform"


class _NeedsAsync(BaseException):
    """A mistake of the caller's, which no case is to be blamed for."""


class Driver:
    """Serves both forms. Unless `is_async`, its coroutines never suspend, and so need no event loop."""

    def __init__(self, suite: dict[str, Any], make: Callable[[Config], Any], base: Config, is_async: bool) -> None:
        self._suite = suite
        self._make = make
        self._base = base
        self._is_async = is_async
        self._device: Any = None
        # What the device's own clock showed at its start, if it has one, and the time that is otherwise kept for it.
        self._origin: int | None = None
        self._waited = 0

    async def run(self, stops_when_tested: bool) -> dict[str, Any]:
        self._engine = Engine(self._suite, stops_when_tested)
        try:
            while True:
                command, arguments = self._engine.next_command()
                if command == "done":
                    return dict(arguments)
                try:
                    await (self._start(arguments) if command == "start" else self._tell(command, arguments))
                    self._engine.ok(self._time())
                except Exception as error:  # noqa: BLE001 - it fails the case, which shows it
                    self._engine.trouble(_describe(error))
        except _NeedsAsync:
            raise Error("the device is async, so it needs `await suite.run_async()`") from None
        finally:
            self._engine.close()

    async def _start(self, settings: dict[str, Any]) -> None:
        config = Config(self._base, **settings)
        self._device = None
        self._origin = None
        self._waited = 0
        try:
            device = self._device = await self._result(self._make(config))
        except Unsupported:
            self._engine.unsupported()
            return
        if device is None:
            raise Error("device: gave None, and has to give a device or raise conform.Unsupported")
        if hasattr(device, "wait"):
            self._origin = int(device.now_ns)
        own = getattr(device, "config", None)
        self._engine.ready(vars(own if isinstance(own, Config) else config), getattr(device, "operations", None))

    async def _tell(self, command: str, arguments: tuple[Any, ...]) -> None:
        device = self._device
        if command == "wait" and self._origin is None:
            self._waited += arguments[0]
        elif command != "end":
            await self._send(await self._result(getattr(device, command)(*arguments)))
        if completions := getattr(device, "completions", None):
            for completion in completions:
                self._engine.completed(*self._timed(completion))
            completions.clear()
        if command == "end" and self._suite["role"] == "responder":
            memory = device.memory
            self._engine.memory(await self._result(memory() if callable(memory) else memory))

    async def _result(self, value: Any) -> Any:
        if not isawaitable(value):
            return value
        if not self._is_async:
            if iscoroutine(value):
                value.close()
            raise _NeedsAsync
        return await value

    async def _send(self, frames: Any) -> None:
        if isinstance(frames, AsyncIterable):
            if not self._is_async:
                raise _NeedsAsync
            async for frame in frames:
                self._engine.sent(*self._timed(frame))
        elif frames is not None:
            is_one = isinstance(frames, bytes | bytearray | memoryview | str) or hasattr(type(frames), "__bytes__")
            for frame in [frames] if is_one or _is_timed(frames) or not isinstance(frames, Iterable) else frames:
                self._engine.sent(*self._timed(frame))

    def _timed(self, item: Any) -> tuple[int, Any]:
        """A frame or a completion with its time, which is now unless it comes as a pair."""
        if not _is_timed(item):
            return self._time(), item
        if self._origin is None:
            raise Error("only a device that has `wait` and `now_ns` can give times")
        return int(item[0]) - self._origin, item[1]

    def _time(self) -> int:
        return self._waited if self._origin is None else int(self._device.now_ns) - self._origin


def _is_timed(item: object) -> bool:
    return isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], int | float)


def _describe(error: Exception) -> str:
    """The traceback from where the device's own code starts, as text that is safe in a terminal."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    lines = "".join(traceback.format_exception(type(error), error, frames)).splitlines()
    text = "it raised an exception" + "".join(f"\n    {line}" for line in lines) if frames else " ".join(lines)
    return "".join(it if it.isprintable() or it == "\n" else repr(it)[1:-1] for it in text)
