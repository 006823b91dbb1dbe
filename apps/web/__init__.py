"""Speaker's Corner, the web app. Gradio supplies the controls, and `views` writes whatever holds text."""

import os

os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"  # Parts of Gradio heed only this, and not the argument.
# It would also tabulate its own timings with pandas after every event, for a monitoring page that is off.
os.environ.setdefault("GRADIO_ANALYTICS_CACHE_FREQUENCY", str(10**9))
