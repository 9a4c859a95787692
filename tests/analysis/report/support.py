from html.parser import HTMLParser

from inner_speech.protocol import Trial


class Page(HTMLParser):
    """Its kinds of tag and attribute, and its text without the style sheet."""

    def __init__(self, html):
        super().__init__()
        self.shape, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.shape |= {tag, *(f"{tag} {name}" for name, _ in attrs)}

    def handle_data(self, data):
        if self.cdata_elem != "style":
            self.text += data


def trials(arm, tasks, well, **fields):
    """That many tasks, of which the first `well` recover and succeed."""
    given = {"fleet": "ops", "rule": "repeated-failure", "holdout": 50, "steps": 4} | fields
    return [
        Trial.model_validate(
            {
                "cue_id": f"{arm}-{number}",
                "task_id": f"{arm}-{number}",
                "arm": arm,
                "delivered": arm == "cued",
                "finished": True,
                "recovered": number < well,
                "outcome": "success" if number < well else "failure",
            }
            | given
        )
        for number in range(tasks)
    ]
