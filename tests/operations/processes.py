"""Child processes for tests: starting them, interrupting them and killing them, on any system."""

import ctypes
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import time

import pytest

ON_WINE = os.name == "nt" and hasattr(ctypes.windll.ntdll, "wine_get_version")
builds_an_index = pytest.mark.skipif(ON_WINE, reason="Wine lacks a rename that the engine needs to build an index")
renames_a_segment = pytest.mark.skipif(ON_WINE, reason="Wine lacks a rename that the engine needs to drop a segment")

if os.name == "nt":
    processes = multiprocessing.get_context("spawn")
    _KILL = KILLED = signal.SIGTERM  # There it cannot be caught, and becomes the exit status.
else:
    # A fork server imports LlamaIndex once, and then starts each child at once.
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["alexandria_li.library"])
    _KILL, KILLED = signal.SIGKILL, -signal.SIGKILL

# Only a process on the same console can send it.
_PRESS_ON_WINDOWS = """
import ctypes, sys
kernel = ctypes.windll.kernel32
kernel.FreeConsole()
assert kernel.AttachConsole(int(sys.argv[1]))
kernel.SetConsoleCtrlHandler(None, True)
assert kernel.GenerateConsoleCtrlEvent(0, 0)
"""


def in_child(function, *arguments):
    child = processes.Process(target=function, args=arguments)
    child.start()
    return child


def kill(pid=None):
    """End a process, or this one, with no chance to clear up. Its `exitcode` is `KILLED`."""
    os.kill(pid or os.getpid(), _KILL)


class Fuse:
    """Counts a child's calls of some functions as steps, and kills it before one of them, or `delay` seconds later."""

    def __init__(self, fatal_step=None, delay=0):
        self.fatal_step, self.delay, self.steps = fatal_step, delay, processes.RawValue("i")

    def watch(self, owner, *names):
        for name in names:
            setattr(owner, name, self._counted(getattr(owner, name)))

    def wait(self):
        """For a kill that is still on its way."""
        time.sleep(60 if self.delay else 0)

    def _counted(self, function):
        def call(*arguments, **options):
            if self.steps.value == self.fatal_step:
                if self.delay and os.name == "posix":  # Not by a thread, since the engine holds the GIL.
                    os.posix_spawnp("sh", ["sh", "-c", f"sleep {self.delay}; kill -9 {os.getpid()}"], os.environ)
                else:
                    kill()
            self.steps.value += 1
            return function(*arguments, **options)

        return call


def steps_to_kill_at(kills, work, *arguments):
    """So many steps of `work(*arguments, fuse)`, from its first to its last. It runs once, to count them."""
    (child := in_child(work, *arguments, fuse := Fuse())).join()
    assert child.exitcode == 0
    return [number * (fuse.steps.value - 1) // (kills - 1) for number in range(kills)]


def in_own_terminal(command, **options):
    """A `Popen` whose Ctrl-C reaches it and its children, and not the tests."""
    if os.name == "posix":  # Tests that a shell runs in the background would pass on their deafness to it.
        options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    return subprocess.Popen(
        command, start_new_session=True, creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0), **options
    )


def press_ctrl_c(program):
    if os.name == "posix":
        os.killpg(program.pid, signal.SIGINT)
    else:
        subprocess.run([sys.executable, "-c", _PRESS_ON_WINDOWS, str(program.pid)], check=True, capture_output=True)


def as_the_shell_splits(line):
    """The arguments that a program gets when the line is pasted after its name, in sh or cmd."""
    echo = f'"{sys.executable}" -c "import json, sys; print(json.dumps(sys.argv[1:]))"'
    return json.loads(subprocess.run(f"{echo} {line}", shell=True, check=True, capture_output=True).stdout)


def in_this_process(worker, request, path):
    """In place of `WorkerProcess.run`, since starting a worker takes far longer than a made-up book does."""
    return worker._work(request)
