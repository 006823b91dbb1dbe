"""The list of books, one book, the jobs that change them, and the library's health."""

from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Literal

from fastapi import Request, Response
from htpy import Node
from PIL import Image

from alexandria_li import UnknownBookError, UsageError, collecting
from alexandria_li.display import STYLES

from ...listing import all_books
from ...uploads import uploaded_file
from ..jobs import Jobs
from ..librarian import Librarian
from ..metrics import latency
from ..views import books as views
from ..views.desk import highlights_page
from ..views.drafts import draft_page
from ..views.health import health_page
from .common import IsOwner, TheLibrarian, live_view, new_router, view

router = new_router()

Pane = Literal["job", "embedding", "draft"]

_COVER_PIXELS = (80, 120)
_LATENCIES = {
    "Whole search": "rag_total_latency_ms",
    "Finding matches": "rag_child_search_latency_ms",
    "Fetching chapters": "rag_parent_fetch_latency_ms",
    "Fetching siblings": "rag_sibling_fetch_latency_ms",
}


@router.get("/books")
def listed(librarian: TheLibrarian, words: str = "", page: int = 0) -> Response:
    return view(views.book_list(all_books(librarian.library, words), page, words))


@router.get("/books/{book_id}")
def opened(librarian: TheLibrarian, is_owner: IsOwner, book_id: str) -> Response:
    library = librarian.library
    try:
        book = library.book(book_id)
        contents = views.book_contents(library.chapters(book_id), library.summaries(book_id))
    except UnknownBookError:  # It has been removed.
        return view(views.no_book())
    return view([views.book_heading(book, has_llm=library.settings.has_llm, is_owner=is_owner), contents])


@router.get("/books/{book_id}/cover")
def cover(librarian: TheLibrarian, book_id: str) -> Response:
    """A thumbnail of the cover that Calibre keeps beside the book, or a blank one."""
    book, thumbnail, file = librarian.library.book(book_id), Image.new("RGBA", (1, 1)), BytesIO()
    if "calibre_id" in book:
        with (
            suppress(OSError, ValueError, Image.DecompressionBombError),
            Image.open(Path(book["source"]).with_name("cover.jpg"), formats=["JPEG", "PNG"]) as image,
        ):
            image.thumbnail(_COVER_PIXELS)
            thumbnail = image.convert("RGB")
    thumbnail.save(file, "PNG")
    return Response(file.getvalue(), media_type="image/png", headers={"Cache-Control": "private, max-age=3600"})


@router.get("/books/{book_id}/references")
def references(librarian: TheLibrarian, book_id: str) -> Response:
    return view(
        views.reference_list({name: librarian.library.reference(book_id, each) for each, name in STYLES.items()})
    )


@router.get("/books/{book_id}/highlights")
def highlights(librarian: TheLibrarian, is_owner: IsOwner, book_id: str) -> Response:
    with collecting() as warnings:
        found = librarian.library.highlights(book_id) if is_owner else []
    return view(highlights_page(librarian.library.book(book_id)["book_title"], found, warnings))


@router.get("/books/{book_id}/summaries")
def offer_summaries(librarian: TheLibrarian, book_id: str, model: str = "") -> Response:
    library = librarian.library
    estimate = library.summarize(book_id, llm=library.load_llm(model.strip() or None), dry_run=True)
    return view(views.summary_offer(book_id, model, estimate))


@router.post("/books/{book_id}/summaries")
def summarize(
    librarian: TheLibrarian, is_owner: IsOwner, book_id: str, model: str = "", extractive: bool = False
) -> None:
    librarian.start_summary(book_id, extractive=extractive, model=model.strip() or None, is_owner=is_owner)


@router.get("/books/{book_id}/removal")
def offer_removal(librarian: TheLibrarian, book_id: str) -> Response:
    book = librarian.library.book(book_id)
    return view(views.removal_offer(book, is_upload=uploaded_file(book, librarian.home) is not None))


@router.post("/books/{book_id}/removal")
def remove(librarian: TheLibrarian, is_owner: IsOwner, book_id: str) -> None:
    if not is_owner:
        raise UsageError("Only the library's owner can remove a book. Ask them.")
    librarian.start_removal(book_id)


@router.get("/jobs/{pane}")
def job(librarian: TheLibrarian, request: Request, pane: Pane) -> Response:
    jobs = _jobs(librarian, pane, request.user)

    def draw() -> Node:
        if jobs.latest and jobs.latest.checked:
            return draft_page(jobs.latest.checked)
        offer = pane == "embedding" and not jobs.running and views.embedding_offer(librarian.awaiting_vectors())
        return [views.job_status(jobs.latest, pane), offer]

    return live_view(draw, lambda: bool(jobs.running))


@router.post("/jobs/{pane}/{ending}")
def end_job(librarian: TheLibrarian, request: Request, pane: Pane, ending: Literal["stop", "dismiss"]) -> None:
    jobs = _jobs(librarian, pane, request.user)
    jobs.stop() if ending == "stop" else jobs.dismiss()


@router.post("/embedding")
def embed(librarian: TheLibrarian) -> None:
    librarian.start_embedding()


@router.get("/health")
def health(librarian: TheLibrarian) -> Response:
    report = librarian.library.health()
    report["warnings"] = list(map(librarian.plainly, report["warnings"]))
    latencies = {step: latency(name) for step, name in _LATENCIES.items()}
    return view(health_page(report, librarian.library.books(), latencies))


def _jobs(librarian: Librarian, pane: Pane, person: str) -> Jobs:
    return {"job": librarian.jobs, "embedding": librarian.embedding, "draft": librarian.checks[person]}[pane]
