"""The page: a sidebar and three tabs."""

import gradio as gr
from htpy import h1, p, span

from .chat_tab import ChatTab
from .failures import shown_as_toast
from .librarian import Librarian
from .library_tab import LibraryTab
from .metrics import latency
from .panes import html, pane
from .sidebar import Sidebar
from .views.health import health_page

_UPLOAD_CLEANING_SECONDS = (3600, 86_400)  # How often Gradio's own copies are looked over, and at what age they go.
_LATENCIES = {
    "Whole search": "rag_total_latency_ms",
    "Finding matches": "rag_child_search_latency_ms",
    "Fetching chapters": "rag_parent_fetch_latency_ms",
    "Fetching siblings": "rag_sibling_fetch_latency_ms",
}


def build_page(librarian: Librarian) -> gr.Blocks:
    def check_health() -> str:
        latencies = {step: latency(name) for step, name in _LATENCIES.items()}
        with shown_as_toast():
            return html(health_page(librarian.library.health(), librarian.reread_books(), latencies))

    page: gr.Blocks = gr.Blocks(
        title="Speaker's Corner · Alexandria",
        analytics_enabled=False,
        fill_width=True,
        delete_cache=_UPLOAD_CLEANING_SECONDS,
    )
    with page:
        sidebar = Sidebar(librarian)
        pane("masthead", h1["Speaker's Corner", span["Alexandria"]])
        with gr.Tabs():
            with gr.Tab("Chat") as chat_tab:
                chat = ChatTab(librarian, sidebar)
            with gr.Tab("Library") as library_tab:
                library = LibraryTab(librarian, sidebar)
            with gr.Tab("Health") as health_tab:
                health = pane("health", p(".working")["Checking…"])

        restoring = page.load(sidebar.restore, None, sidebar.inputs, show_progress="hidden")
        page.load(None, js="() => alexandria.foldSidebarIfNarrow()")
        for event in (restoring.then, chat_tab.select):
            event(chat.greet, chat.conversation, chat.transcript, show_progress="hidden")
        library.load_on(library_tab.select)
        health_tab.select(check_health, None, health, show_progress="hidden")
    # Gradio's default lets one person at a time use each control.
    page.queue(default_concurrency_limit=None)
    return page


def theme() -> gr.themes.Base:
    """Fonts are the reader's own, so none is fetched."""
    return gr.themes.Base(
        primary_hue="teal",
        neutral_hue="stone",
        font=["system-ui", "-apple-system", "Segoe UI", "Liberation Sans", "sans-serif"],
        font_mono=["ui-monospace", "Menlo", "Consolas", "monospace"],
    ).set(
        body_background_fill="#fdfcfa",
        body_text_color_subdued="*neutral_500",
        input_background_fill="white",
        input_background_fill_dark="*neutral_800",
        input_border_width="1px",
        button_primary_background_fill="*primary_700",
        button_primary_background_fill_hover="*primary_800",
        button_primary_background_fill_dark="*primary_700",
        slider_color="*primary_600",
    )
