import json

from inner_speech import wire
from inner_speech.formats import FileProblem, read


def lines(*values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values)


def read_all(*paths):
    """The records as plain JSON, and the problems."""
    items = list(read(paths))
    records = [
        json.loads(wire.to_json(item)) for item in items if not isinstance(item, FileProblem)
    ]
    return records, [item for item in items if isinstance(item, FileProblem)]


def save(folder, content, name="file"):
    if not isinstance(content, str | bytes):
        content = json.dumps(content, indent=2)
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def convert(folder, content):
    records, problems = read_all(save(folder, content))
    assert problems == []
    return records


def types(events):
    return [event["type"] for event in events]


def pick(events, kind, *fields):
    rows = [tuple(map(event.get, fields)) for event in events if event["type"] == kind]
    return rows if len(fields) > 1 else [row[0] for row in rows]
