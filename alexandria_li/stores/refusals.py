"""What a store refuses for a reason that lies in one book, so that the other books can go on."""

from alexandria_li.errors import StoreError


class TooLargeError(StoreError):
    """One point is more than the server, or a proxy before it, takes in a request."""
