"""Small EPUBs, built byte by byte so that they can be as faulty as real ones."""

import zipfile

XHTML = "application/xhtml+xml"


def page(body, attributes=""):
    return (
        '<?xml version="1.0" encoding="utf-8"?><html xmlns="http://www.w3.org/1999/xhtml" '
        f'xmlns:epub="http://www.idpf.org/2007/ops"><head><title/></head>'
        f"<body {attributes}>{body}</body></html>"
    )


def nav(*entries):
    """Each entry is (title, href, *children)."""

    def items(entries):
        listed = "".join(f'<li><a href="{href}">{title}</a>{items(rest)}</li>' for title, href, *rest in entries)
        return f"<ol>{listed}</ol>" if listed else ""

    return page(f'<nav epub:type="toc">{items(entries)}</nav>')


def ncx(*entries):
    def points(entries):
        return "".join(
            f'<navPoint><navLabel><text>{title}</text></navLabel><content src="{href}"/>{points(rest)}</navPoint>'
            for title, href, *rest in entries
        )

    return f'<ncx xmlns="http://www.daisy.org/z3986/2005/ncx/"><navMap>{points(entries)}</navMap></ncx>'


def package(hrefs, spine, metadata="<dc:title>Tides</dc:title><dc:creator>A. Pilot</dc:creator>"):
    def item(href):
        kinds = {"ncx": "application/x-dtbncx+xml", "css": "text/css", "jpg": "image/jpeg", "otf": "font/otf"}
        kind = kinds.get(href.rpartition(".")[2], XHTML)
        properties = ' properties="nav"' if "nav" in href else ""
        return f'<item id="{href}" href="{href}" media-type="{kind}"{properties}/>'

    references = "".join(f'<itemref idref="{href}"/>' for href in spine)
    return (
        '<package xmlns="http://www.idpf.org/2007/opf" version="3.0">'
        f'<metadata xmlns:dc="http://purl.org/dc/elements/1.1/">{metadata}</metadata>'
        f"<manifest>{''.join(map(item, hrefs))}</manifest><spine>{references}</spine></package>"
    )


def write_epub(folder, files, *, spine=None, opf=None, extra=None):
    """`files` lie beside the package in OPS/, and one that is None is listed but absent."""
    spine = spine or [href for href in files if href.endswith("html") and "nav" not in href]
    entries = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container">'
        '<rootfiles><rootfile full-path="OPS/book.opf" media-type="application/oebps-package+xml"/>'
        "</rootfiles></container>",
        "OPS/book.opf": opf or package(files, spine),
        **{f"OPS/{href}": content for href, content in files.items()},
        **(extra or {}),
    }
    path = folder / "book.epub"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            if content is not None:
                archive.writestr(name, content, zipfile.ZIP_STORED if name == "mimetype" else None)
    return path


def prose(tokens, topic="harbour"):
    """Paragraphs of about a hundred tokens each."""
    sentence = f"The pilot took the ship past the {topic} at dawn, and the crew kept a careful watch. "
    return [(sentence * 5).strip()] * max(tokens // 100, 1)
