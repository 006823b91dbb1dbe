"""The list of books, one book, the jobs that change them, and the library's health."""

from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Literal

from fastapi import Request, Response
from PIL import Image

from alexandria_li import UnknownBookError, UsageError, notices
from alexandria_li.calibre_links import viewer_link
from alexandria_li.codec import decode_entry
from alexandria_li.operations.references import STYLES

from ...uploads import uploaded_file
from ..metrics import latency
from ..views import books as views
from ..views.desk import highlights_page
from ..views.drafts import draft_page
from ..views.health import health_page
from .common import IsOwner, TheLibrarian, new_router, view

router = new_router()

_COVER_PIXELS = (80, 120)
_LATENCIES = {
    "Whole search": "rag_total_latency_ms",
    "Finding matches": "rag_child_search_latency_ms",
    "Fetching chapters": "rag_parent_fetch_latency_ms",
    "Fetching siblings": "rag_sibling_fetch_latency_ms",
}


@router.get("/books")
def listed(librarian: TheLibrarian, words: str = "", page: int = 0) -> Response:
    if (
        not words and not page
    ):  # Reading thousands of entries is too slow for each keystroke, and right for a first look.
        librarian.expect_changes()
    return view(views.book_list(librarian.find_books(words), page, words))


@router.get("/books/{book_id}")
def opened(librarian: TheLibrarian, is_owner: IsOwner, book_id: str) -> Response:
    library = librarian.library
    try:
        book = library.book(book_id)
        contents = views.book_contents(library.chapters(book_id), library.summaries(book_id))
    except UnknownBookError:  # It has been removed.
        return view(views.no_book())
    link = viewer_link(decode_entry(book).book, None)
    return view([views.book_heading(book, link, has_llm=library.settings.has_llm, is_owner=is_owner), contents])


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
    with notices.collecting() as warnings:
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


@router.get("/job")
def job(librarian: TheLibrarian) -> Response:
    return view(views.job_status(librarian.jobs.latest))


@router.get("/draft")
def draft(librarian: TheLibrarian, request: Request) -> Response:
    latest = librarian.checks[librarian.person_of(request.headers)].latest
    return view(draft_page(latest.checked) if latest and latest.checked else views.job_status(latest, "draft"))


@router.post("/{pane}/{ending}")
def end_job(
    librarian: TheLibrarian, request: Request, pane: Literal["job", "draft"], ending: Literal["stop", "dismiss"]
) -> None:
    jobs = librarian.jobs if pane == "job" else librarian.checks[librarian.person_of(request.headers)]
    jobs.stop() if ending == "stop" else jobs.dismiss()


@router.get("/health")
def health(librarian: TheLibrarian) -> Response:
    report = librarian.library.health()
    report["warnings"] = list(map(librarian.plainly, report["warnings"]))
    latencies = {step: latency(name) for step, name in _LATENCIES.items()}
    return view(health_page(report, librarian.reread_books(), latencies))
