"""The filters that `ask` and `quote` share. Each can be repeated, and then means any of its values."""

from typing import Annotated

import typer

Book = Annotated[list[str] | None, typer.Option(help="Only this book: its title, words from it, or its id.")]
Author = Annotated[list[str] | None, typer.Option(help="Only books by this author.")]
Domain = Annotated[list[str] | None, typer.Option(help="Only books in this domain.")]
Language = Annotated[list[str] | None, typer.Option(help="Only books in this language, such as en or hr.")]
Tag = Annotated[list[str] | None, typer.Option(help="Only books with this tag.")]
Severity = Annotated[list[str] | None, typer.Option(help="Only runbooks of this severity.")]
ServiceOwner = Annotated[list[str] | None, typer.Option(help="Only runbooks with this owner.")]
Series = Annotated[list[str] | None, typer.Option(help="Only books in this series.")]
Conversation = Annotated[str | None, typer.Option(metavar="ID", help="Keep to this conversation's spoiler limit.")]
ExcludeBook = Annotated[list[str] | None, typer.Option(help="Leave this book out.")]
ExcludeAuthor = Annotated[list[str] | None, typer.Option(help="Leave this author's books out.")]
