"""Why a view is not shown."""


class ErrorPage(Exception):
    """Becomes a page. The cause is one line for the person who asked, with the remedy."""

    def __init__(self, status: int, heading: str, cause: str, back: str | None = None) -> None:
        super().__init__(cause)
        self.status, self.heading, self.back = status, heading, back
