"""What `alexandria ingest` shows as it works: a line for each of a few books, or a digest of thousands."""

import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from rich.text import Text

from alexandria_li.display import counted

from .common import err, plain, print_warning
from .progress import WorkBar

if TYPE_CHECKING:
    from alexandria_li import IngestProgress, IngestReport

_FEW_FILES = 20
_EXAMPLES = 3
_PARTICULARS = re.compile(r"“[^”]*”|`[^`]*`|\S+[./]\w+|\d[\d,.%-]*(?: \d[\d,.-]*)*(?: and more)?|\b(?:is|are)\b")


class IngestDisplay(WorkBar):
    """A progress bar. A long run keeps its failures and warnings for the end, and groups them by cause."""

    def __init__(self, verbose: bool) -> None:
        super().__init__()
        self._listed = dict.fromkeys(("added", "updated", "removed", "failed", "warnings"), 0)
        self._verbose, self._is_brief = verbose, False
        self._report: IngestReport | None = None

    def show(self, progress: "IngestProgress") -> None:
        self._report, done, total = progress.report, progress.files_done, progress.files_total
        if total > _FEW_FILES and not (self._verbose or self._is_brief):
            self._is_brief, logger = True, logging.getLogger("alexandria_li")
            logger.setLevel(logging.WARNING if logger.level == logging.INFO else logger.level)
        if not self._is_brief:
            self._list_news(progress.report)
        else:
            self.log_milestone(done, total, f"files, {len(progress.report.failed):,} failed", progress.outlook)
        self.move(Path(progress.path).name, done, total, progress.work_done, progress.work_total, progress.outlook)

    def finish(self, report: "IngestReport | None") -> None:
        """Say what is still unsaid. A run that was cut short has no report but that of its progress."""
        self.stop()
        if (report := report or self._report) is None:
            return
        if not self._is_brief:
            self._list_news(report)
            return
        paths = {entry["path"] for entry in (*report.added, *report.updated)}
        warnings = [_path_and_remark(warning, paths) for warning in report.warnings]
        failures = [(each["path"], each["reason"]) for each in report.failed]
        groups = [("failed", "red", each) for each in _by_cause(failures)]
        groups += [("warning", "yellow", each) for each in _by_cause(each for each in warnings if each[0])]
        for outcome, colour, group in groups:
            _line(outcome, colour, f"{counted(len(group), 'file')}: {group[0][1]}")
            more = [f"and {len(group) - _EXAMPLES:,} more"] if len(group) > _EXAMPLES else []
            for line in [*(path for path, _ in group[:_EXAMPLES]), *more]:
                err.print(plain(f"{'':10}{line}", "dim"), soft_wrap=True)
        for warning in (remark for path, remark in warnings if not path):
            print_warning(warning)
        if any(len(group) > 1 for _, _, group in groups):
            err.print("Add --verbose or --json to see every file.")

    def _list_news(self, report: "IngestReport") -> None:
        for kind, count in self._listed.items():
            for item in getattr(report, kind)[count:]:
                self._listed[kind] += 1
                if kind == "warnings":
                    print_warning(item)
                elif kind == "failed":
                    _line(kind, "red", f"{item['path']}: {item['reason']}")
                else:
                    size = f"{counted(item['parent_count'], 'chapter')}, {counted(item['child_count'], 'passage')}"
                    _line(kind, "green", f"{item['book_title']} ({size})")


def _path_and_remark(warning: str, paths: set[str]) -> tuple[str, str]:
    """A warning about the whole run has no path."""
    cuts: Iterator[re.Match[str]] = (cut for cut in re.finditer(": ", warning) if warning[: cut.start()] in paths)
    return next(((warning[: cut.start()], warning[cut.end() :]) for cut in cuts), ("", warning))


def _by_cause(remarks: Iterable[tuple[str, str]]) -> list[list[tuple[str, str]]]:
    """Paths with their remarks, the commonest cause first. Remarks that differ only in particulars have one cause."""
    groups: dict[str, list[tuple[str, str]]] = {}
    for path, remark in remarks:
        groups.setdefault(_PARTICULARS.sub("", remark), []).append((path, remark))
    return sorted(groups.values(), key=len, reverse=True)


def _line(outcome: str, colour: str, text: str) -> None:
    err.print(Text.assemble((f"{outcome.capitalize():8}", colour), plain(text)), soft_wrap=True)
