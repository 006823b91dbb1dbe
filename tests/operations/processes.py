"""Child processes for tests. A fork server imports LlamaIndex once, and then starts each child at once."""

import multiprocessing

processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(["alexandria_li.library"])


def in_child(function, *arguments):
    child = processes.Process(target=function, args=arguments)
    child.start()
    return child


def in_this_process(worker, request, path):
    """In place of `WorkerProcess.run`, since starting a worker takes far longer than a made-up book does."""
    return worker._work(request)
