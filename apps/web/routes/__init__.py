"""The routes that fill the page's panes, and those that its forms post to."""
