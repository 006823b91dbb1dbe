"""Child processes for tests, and their sudden death."""

import multiprocessing
import os
import signal

if os.name == "nt":
    processes = multiprocessing.get_context("spawn")
    _KILL = KILLED = signal.SIGTERM  # There it cannot be caught, and becomes the exit status.
else:
    # A fork server imports LlamaIndex once, and then starts each child at once.
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["alexandria_li.library"])
    _KILL, KILLED = signal.SIGKILL, -signal.SIGKILL


def in_child(function, *arguments):
    child = processes.Process(target=function, args=arguments)
    child.start()
    return child


def kill(pid=None):
    """End a process, or this one, with no chance to clear up. Its `exitcode` is `KILLED`."""
    os.kill(pid or os.getpid(), _KILL)


def in_this_process(worker, request, path):
    """In place of `WorkerProcess.run`, since starting a worker takes far longer than a made-up book does."""
    return worker._work(request)
