"""The one thread that reads the data, and what it does while the page wants nothing."""

import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from contextvars import copy_context
from typing import Any, TypeVar

Result = TypeVar("Result")

_IDLE_SECONDS, _PAUSE_SECONDS = 0.1, 0.002


class _Interrupted(BaseException):
    """Ends a chore early. It is no `Exception`, so that nothing takes it for a failure."""


class Worker:
    """Runs jobs, which a request waits for, and in between them chores, which none does.

    A connection such as SQLite's serves only the thread that opened it. So the thread that makes
    this does all the reading, in `work_until`.
    """

    def __init__(self) -> None:
        self._owner = threading.current_thread()
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
        self._woken = threading.Event()
        self._is_answering = self._is_in_chore = False

    def run(self, job: Callable[[], Result]) -> Result:
        """Run a job that reads the data, and wait for it."""
        if threading.current_thread() is self._owner:
            return job()
        answer: Future[Result] = Future()
        context = copy_context()
        self._jobs.put((lambda: context.run(job), answer))
        self.wake()
        return answer.result()

    def wake(self) -> None:
        """Have the worker drop its chore as soon as it can, and look for what is wanted now."""
        self._woken.set()

    @contextmanager
    def answering(self) -> Iterator[None]:
        """Pause any chore while the block runs, so that the page is answered at full speed."""
        self._is_answering = True
        try:
            yield
        finally:
            self._is_answering = False

    def give_way(self) -> None:
        """Pause or end the chore that is running, if something else now comes first."""
        while self._is_in_chore and self._is_answering and not self._woken.is_set():
            self._woken.wait(_PAUSE_SECONDS)
        if self._is_in_chore and self._woken.is_set():
            raise _Interrupted

    def work_until(self, stopped: threading.Event, do_chore: Callable[[], bool]) -> None:
        """`do_chore` does the next chore, and tells whether there was one."""
        while not stopped.is_set():
            self._woken.clear()
            if not self._jobs.empty():
                self._do_job()
                continue
            self._is_in_chore = True
            with suppress(_Interrupted):
                self.give_way()
                if not do_chore():
                    self._woken.wait(_IDLE_SECONDS)
            self._is_in_chore = False

    def _do_job(self) -> None:
        job, answer = self._jobs.get()
        try:
            answer.set_result(job())
        except Exception as error:
            answer.set_exception(error)
