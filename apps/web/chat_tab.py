"""The Chat tab's controls. static/chat.js puts the conversation and its sources beside them."""

import gradio as gr

from .panes import DIRECT, pane
from .sidebar import Sidebar


def lay_out_chat(sidebar: Sidebar, tab: gr.Tab) -> None:
    with gr.Row(elem_id="chat"):
        with gr.Column(min_width=320, elem_id="talk"):
            pane("transcript")
            with gr.Column(elem_id="composer"):
                sidebar.lay_out_filters_in_force(tab)
                with gr.Row(elem_id="asking"):
                    question = gr.Textbox(
                        label="Question",
                        placeholder="Ask why, or how…",
                        container=False,
                        max_lines=6,
                        elem_id="question",
                    )
                    ask = gr.Button("Ask", variant="primary", size="md", elem_id="ask")
                    stop = gr.Button("Stop", size="md", elem_id="stop")
            with gr.Row(elem_classes="actions"):
                again, export, new = (
                    gr.Button(label, size="sm", elem_classes="needs-turns")
                    for label in ("Ask again", "Export", "New conversation")
                )
                survey, find, count = (
                    gr.Button(each, size="sm") for each in ("Survey", "Find quotation", "Every place")
                )
        with gr.Column(min_width=320):
            pane("sources")

    names = ", ".join(sidebar.controls)
    for triggers, more in (([question.submit, ask.click], ""), ([survey.click], ", is_survey: true")):
        asking = f"(question, {names}) => alexandria.ask(question, {{ {names}{more} }})"
        gr.on(triggers, None, [question, *sidebar.inputs], question, js=asking, **DIRECT)
    again.click(None, sidebar.inputs, js=f"({names}) => alexandria.askAgain({{ {names} }})", **DIRECT)
    for button, route in ((find, "quotation"), (count, "concordance")):
        button.click(None, question, js=f"words => alexandria.lookUp('{route}', words)", **DIRECT)
    for button, function in ((stop, "stop"), (export, "exportConversation"), (new, "newConversation")):
        button.click(None, js=f"() => alexandria.{function}()", **DIRECT)
