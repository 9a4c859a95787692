"""A schema registry on loopback, with the part of Confluent's REST API that serializers use.

It holds each subject to backward compatibility, as judged by Apache Avro's own checker.
"""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import avro.schema
from avro.compatibility import ReaderWriterCompatibilityChecker, SchemaCompatibilityType


class RegistryServer:
    def __init__(self, credentials=None):
        self.schemas = []
        """The schema with id 1 comes first."""
        self.subjects = {}
        self.requests = []
        self.failure = None
        """A status and a body with which to answer everything. A status of 0 hangs up."""
        self.broken = {}
        """As `failure`, for single ids."""
        self.held = {}
        """For a path, an event that its requests wait for."""
        self.read_only = False
        self.readable = None
        """With ACLs, a test of a subject's name. An id in no such subject then gets a 403."""
        self.hides = False
        """With ACLs, it answers as Karapace does: what is not readable is not there."""
        self.quota = None
        """How many more requests it takes before it answers 429."""
        self._authorization = credentials and f"Basic {base64.b64encode(credentials).decode()}"
        self._lock = threading.Lock()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.registry = self
        self.address = f"127.0.0.1:{self._http.server_port}"
        self.url = f"http://{self.address}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def answer(self, method, path, body=None, authorization=None):
        with self._lock:
            self.requests.append((method, path))
        if path in self.held:
            self.held[path].wait()
        with self._lock:
            if self.failure:
                return self.failure
            if self.quota is not None:
                if not self.quota:
                    return _error(42901)
                self.quota -= 1
            if self._authorization not in (None, authorization):
                return _error(401)
            return self._route(method, [unquote(part) for part in path.split("/")[1:]], body)

    def add(self, subject, schema, **more):
        """Registers a schema, whatever the subject holds, and returns its id."""
        entry = {"schema": json.dumps(schema)} | more
        if entry not in self.schemas:
            self.schemas.append(entry)
        self.subjects.setdefault(subject, []).append(self.schemas.index(entry) + 1)
        return self.subjects[subject][-1]

    def _route(self, method, parts, body):
        match method, parts:
            case "GET", ["schemas", "ids", number] if int(number) in self.broken:
                return self.broken[int(number)]
            case _, ["subjects", subject, *_] if self.readable and not self.readable(subject):
                return _error(40401 if self.hides else 403)
            case "GET", ["schemas", "ids", number] if self.readable and not any(
                int(number) in ids for name, ids in self.subjects.items() if self.readable(name)
            ):
                return _error(40403 if self.hides else 403)
            case "GET", ["schemas", "ids", number] if int(number) < 2**31:
                known = 0 < int(number) <= len(self.schemas)
                return (200, self.schemas[int(number) - 1]) if known else _error(40403)
            case "GET", ["subjects", subject, "versions", version]:
                if subject not in self.subjects:
                    return _error(40401)
                count = len(self.subjects[subject])
                version = count if version == "latest" else int(version)
                return self._version(subject, version) if 0 < version <= count else _error(40402)
            case "POST", ["subjects", subject]:
                missing = 40403 if subject in self.subjects else 40401
                return self._find(subject, body) or _error(missing)
            case "POST", ["subjects", subject, "versions"]:
                return self._find(subject, body) or self._register(subject, body)
        return _error(404)

    def _version(self, subject, version):
        number = self.subjects[subject][version - 1]
        place = {"subject": subject, "version": version, "id": number}
        return 200, self.schemas[number - 1] | place

    def _find(self, subject, body):
        for version, number in enumerate(self.subjects.get(subject, ()), 1):
            if json.loads(self.schemas[number - 1]["schema"]) == json.loads(body["schema"]):
                return self._version(subject, version)
        return None

    def _register(self, subject, body):
        if self.read_only:
            return _error(40301)
        new = avro.schema.parse(body["schema"])
        for number in self.subjects.get(subject, ())[-1:]:
            old = avro.schema.parse(self.schemas[number - 1]["schema"])
            result = ReaderWriterCompatibilityChecker().get_compatibility(new, old)
            if result.compatibility is not SchemaCompatibilityType.compatible:
                return _error(409)
        self.add(subject, json.loads(body["schema"]))
        return self._find(subject, body)


def _error(code):
    return int(str(code)[:3]), {"error_code": code, "message": "refused"}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, answer = self.server.registry.answer(
            self.command,
            urlsplit(self.path).path,
            json.loads(sent or "null"),
            self.headers.get("Authorization"),
        )
        if status:
            body = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
            self.send_header("Content-Length", len(body))
            self.end_headers()
            self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass
