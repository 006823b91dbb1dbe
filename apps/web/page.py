"""The page: a sidebar and six tabs."""

import gradio as gr
from htpy import dialog, div, h1, p, span

from .chat_tab import lay_out_chat
from .check_tab import lay_out_check
from .failures import Events
from .librarian import Librarian
from .library_tab import lay_out_library
from .panes import DIRECT, pane, search_box
from .sidebar import Sidebar

_UPLOAD_CLEANING_SECONDS = (3600, 86_400)  # How often Gradio's own copies are looked over, and at what age they go.


def build_page(librarian: Librarian) -> gr.Blocks:
    page: gr.Blocks = gr.Blocks(
        title="Speaker's Corner · Alexandria",
        analytics_enabled=False,
        fill_width=True,
        delete_cache=_UPLOAD_CLEANING_SECONDS,
    )
    with page:
        events = Events()
        sidebar = Sidebar(librarian, events)
        overlays = [dialog("#reader", aria_label="Reader"), div("#trouble", popover="auto", role="alert")]
        pane("masthead", [h1["Speaker's Corner", span["Alexandria"]], overlays])
        with gr.Tabs(elem_id="tabs"):
            with gr.Tab("Chat", elem_id="chat-tab") as tab:
                lay_out_chat(sidebar, tab)
                tab.select(None, js="() => alexandria.greet()", **DIRECT)
            with gr.Tab("Check") as tab:
                lay_out_check(librarian, events, sidebar, tab)
            with gr.Tab("History") as tab:
                search_box("Search the conversations", "Search titles, questions and answers", tab, "conversations")
                pane("conversations")
            with gr.Tab("Notes") as tab:
                search_box("Search the notes", "Search notes and highlights", tab, "notes", "highlights")
                with gr.Row(elem_id="margins"):
                    for name in ("notes", "highlights"):
                        with gr.Column(min_width=320):
                            pane(name)
            with gr.Tab("Library") as tab:
                lay_out_library(librarian, events, sidebar, tab)
            with gr.Tab("Health") as tab:
                pane("health", p(".working")["Checking…"])
                tab.select(None, js="() => alexandria.search('', ['health'])", **DIRECT)
        # The settings come first, so that the first question is asked under them.
        restored = events.on([page.load], sidebar.restore, outputs=sidebar.inputs)
        restored.then(None, js="() => alexandria.start()", **DIRECT)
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
