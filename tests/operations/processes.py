"""Child processes for tests. A fork server imports LlamaIndex once, and then starts each child at once."""

import multiprocessing

processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(["alexandria_li.library"])


def in_child(function, *arguments):
    child = processes.Process(target=function, args=arguments)
    child.start()
    return child
