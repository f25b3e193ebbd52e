"""Running crawl, build or compact in a process of its own, to kill it or to fill its disk.

A point is a line of kpcorpus that makes a call, and the how-manieth time that it does. Choosing
the line first makes a rare step, such as the swap of two folders, as likely as a common one.
"""

import multiprocessing
import os
import resource
import signal
import sys
import threading
from collections import Counter
from pathlib import Path

from kpcorpus import KpcorpusError, builders, crawlers, workflows
from kpcorpus.store import appender, segments

JOBS = {
    "crawl": lambda folder: crawlers.crawl(folder, full=True),
    "build": lambda folder: builders.build(folder, workers=1),
    "compact": workflows.compact,
}
SEGMENT_RECORDS = 4
# Where files change. A kill anywhere else leaves what a kill at the next of these lines does.
_WRITERS = ("kpcorpus.store", "kpcorpus.outputs", "kpcorpus.corpus", "kpcorpus.builders.pipeline")
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    ["duckdb", "kpcorpus.crawlers.pages", "kpcorpus.workflows", "nltk"]
)


def points_of(job, folder):
    """Run a job to its end, and count how often it passes each line."""
    return _in_child(_run, job, folder, None)[1]


def kill_at(job, folder, point):
    """Whether the job reached the point, and so was killed there."""
    exit_code, _ = _in_child(_run, job, folder, point)
    assert exit_code in (0, -signal.SIGKILL)
    return exit_code != 0


def error_on_full_disk(job, folder, room):
    """The message with which a job fails when no file can grow beyond `room` bytes."""
    exit_code, message = _in_child(_run_without_room, job, folder, room)
    assert exit_code == 0, "the job met an error that would show a traceback"
    return message


def _in_child(function, *arguments):
    receiver, sender = _PROCESSES.Pipe(duplex=False)
    child = _PROCESSES.Process(target=function, args=(sender, *arguments))
    child.start()
    sender.close()
    try:
        answer = receiver.recv()
    except EOFError:
        answer = None
    child.join()
    return child.exitcode, answer


def _run(sender, job, folder, point):
    segments.SEGMENT_RECORDS, appender.COMMIT_SECONDS = SEGMENT_RECORDS, 0.005
    passes = Counter()

    def count(frame, event, _):
        caller = frame.f_back if event == "call" else frame
        module = caller.f_globals.get("__name__", "") if caller else ""
        if event in ("call", "c_call") and module.startswith(_WRITERS):
            line = module, caller.f_lineno
            passes[line] += 1
            if (line, passes[line]) == point:
                os.kill(os.getpid(), signal.SIGKILL)

    threading.setprofile(count)
    sys.setprofile(count)
    JOBS[job](Path(folder))
    sys.setprofile(None)
    sender.send(passes)


def _run_without_room(sender, job, folder, room):
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    try:
        JOBS[job](Path(folder))
    except (KpcorpusError, OSError) as error:
        sender.send(str(error))
