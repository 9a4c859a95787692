"""What a released format promises, as functions that list how the promise is broken."""

from hashlib import sha256
from pathlib import Path

ROOT = Path(__file__).parents[2]
SUMS = "tests/wire/released.sha256"
ON_THE_WIRE = ("schemas/*.avsc", "tests/wire/golden/*.json")
STORED = ("tests/engine/golden/*", "tests/released/golden/*", "tests/reflection/stored.v*.hex")
_CHOICES = "One of: "


def breaks(old, new, path=""):
    """Why a reader of either Avro type would fail on the other's bytes, or lose part of the old.

    This is stricter than Avro's own resolution, which lets a reader drop a field.
    """
    match old, new:
        case {"type": "record"}, {"type": "record"}:
            yield from _record_breaks(old, new, path or old["name"])
        case {"type": "array"}, {"type": "array"}:
            yield from breaks(old["items"], new["items"], f"{path}[]")
        case ["null", old_kind], ["null", new_kind]:
            yield from breaks(old_kind, new_kind, path)
        case _ if old != new:
            yield f"{path} changed its type"


def _record_breaks(old, new, path):
    if (old["name"], old.get("namespace")) != (new["name"], new.get("namespace")):
        yield f"{path} was renamed"
    before, after = ({field["name"]: field for field in one["fields"]} for one in (old, new))
    for name, field in after.items():
        if name not in before and "default" not in field:
            yield f"{path}.{name} was added without a default"
    for name, field in before.items():
        if name not in after:
            yield f"{path}.{name} was removed"
            continue
        yield from breaks(field["type"], after[name]["type"], f"{path}.{name}")
        if "default" in field and field["default"] != after[name].get("default", ...):
            yield f"{path}.{name} changed its default"
        if (had := _choices(field)) and (has := _choices(after[name])):
            yield from (f"{path}.{name} lost the value {lost}" for lost in sorted(had - has))


def _choices(field):
    """Enums travel as strings, so their values stand only in the field's doc."""
    doc = field.get("doc", "")
    return set(doc[len(_CHOICES) : -1].split(", ")) if doc.startswith(_CHOICES) else set()


def _sums(root, patterns):
    paths = sorted(path for pattern in patterns for path in root.glob(pattern))
    return {
        path.relative_to(root).as_posix(): sha256(path.read_bytes()).hexdigest() for path in paths
    }


def _sealed(root):
    return dict(line.split("  ")[::-1] for line in (root / SUMS).read_text().splitlines())


def tampering(root=ROOT):
    sealed, found = _sealed(root), _sums(root, ON_THE_WIRE + STORED)
    for name, digest in sealed.items():
        if found.get(name) != digest:
            yield f"{name} is released, and was {'edited' if name in found else 'removed'}"
    for name in sorted(_sums(root, ON_THE_WIRE).keys() - sealed.keys()):
        yield f"{name} is not in {SUMS}; run python -m tests.wire.drafting"


def seal(root=ROOT):
    """Adds the sums of new files. It never changes one that is there."""
    sums = _sums(root, ON_THE_WIRE + STORED) | _sealed(root)
    (root / SUMS).write_text("".join(f"{sums[name]}  {name}\n" for name in sorted(sums)))
