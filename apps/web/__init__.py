"""Speaker's Corner, the web app. Gradio supplies the controls, and `views` writes whatever holds text."""

import os

os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"  # Parts of Gradio heed only this, and not the argument.
