"""The command that a coding agent runs for each hook.

    python -I -S hook.py AGENT FOLDER QUERY [URL]

It posts standard input to a gateway and prints the answer. Without a URL, the gateway is this
user's own process in the state FOLDER, which it starts if none answers.

Invariants:
- It fails open. Whatever goes wrong, it prints `{}` in good time and exits with 0.
- It runs twice for each of the agent's calls, so it imports nothing of ours, and on its usual path
  only what is built into Python: `socket` and `json` would each cost as much as Python's start.
- The user's own process listens on a socket in a folder that only the user can enter. No web page
  and no other user can reach it, or stand in for it while it is away, as they could on a port.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import os
import sys
import time

TOKEN_VARIABLE = "INNER_SPEECH_TOKEN"
# In the state folder.
SOCKET, LOCK, LOG, FAILED_START = "hooks.socket", "hooks.lock", "hooks.log", "hooks.failed"
LAST_HOOK = "hooks.{agent}.last"
"""Empty if the agent's last hook arrived, and otherwise what went wrong."""
LOST = "hooks.lost"
"""The ids of the last hooks that got no answer, so that a later one is given their cue."""
MOST_SECONDS = 8
"""With the process's start. Agents are set up to wait longer."""

_SECONDS = 2.5
_IDLE_SECONDS = 1800
_RETRY_START_SECONDS = 60
_PAYLOAD_BYTES = 15 * 1024 * 1024
_TRANSCRIPT_BYTES = 512 * 1024
_TRANSCRIPT_LINES = 32
_CLAIM_BYTES = 18
_LOST_CLAIMS = 32
_AFTER_AN_ANSWER = (b'"PostToolBatch"', b'"Stop"')
_INHERITED = ("HOME", "PATH", "LANG", "LC_", "TMPDIR", "XDG_", "INNER_SPEECH_")


class _Trouble(Exception):
    """Its text is for `doctor`, and never quotes a payload."""


def main(agent: str, folder: str, query: str, url: str = "") -> None:
    _signal.signal(_signal.SIGALRM, _too_slow)
    _signal.setitimer(_signal.ITIMER_REAL, _SECONDS)
    answer, trouble = b"{}", ""
    claim, lost = os.urandom(_CLAIM_BYTES // 2).hex(), os.path.join(os.path.abspath(folder), LOST)
    try:
        answer = _ask(agent, folder, query, url, [claim, *_claims_in(lost)])
    except (_Trouble, OSError) as error:
        trouble = str(error)
    except Exception as error:
        trouble = type(error).__name__
    _signal.setitimer(_signal.ITIMER_REAL, 0)
    os.write(1, answer)
    try:
        if trouble:
            _note_lost(lost, claim)
        with open(os.path.join(folder, LAST_HOOK.format(agent=agent)), "w") as file:
            file.write(trouble)
    except OSError:
        pass


def _claims_in(path: str) -> list[str]:
    try:
        with open(path, "rb") as file:
            lines = file.read().split()
    except OSError:
        return []
    sound = [line.decode() for line in lines if len(line) == _CLAIM_BYTES and line.isalnum()]
    return sound[-_LOST_CLAIMS:]


def _note_lost(path: str, claim: str) -> None:
    """By appending, since hooks run side by side. Now and then the file is cut back."""
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    is_long = os.path.exists(path) and os.path.getsize(path) > 8 * _LOST_CLAIMS * _CLAIM_BYTES
    claims = [*_claims_in(path), claim] if is_long else [claim]
    with open(path, "w" if is_long else "a") as file:
        file.write("".join(f"{each}\n" for each in claims))


def _too_slow(*_: object) -> None:
    raise _Trouble("no answer came in time")


def _ask(agent: str, folder: str, query: str, url: str, claims: list[str]) -> bytes:
    payload = sys.stdin.buffer.read(_PAYLOAD_BYTES + 1)
    if len(payload) > _PAYLOAD_BYTES:
        while sys.stdin.buffer.read(_PAYLOAD_BYTES):
            pass
        raise _Trouble(f"the hook's input had more than {_PAYLOAD_BYTES:,} bytes")
    # Claude Code's hooks lack only the tokens, which are known once an answer is whole.
    needs_file = agent != "claude-code" or any(name in payload for name in _AFTER_AN_ANSWER)
    transcript = _end_of_transcript(payload) if needs_file else b""
    path, body = f"/v1/hooks/{agent}?{query}", payload + transcript
    headers = {"Content-Type": "application/json", "Inner-Speech-Transcript": str(len(transcript))}
    headers["Inner-Speech-Claim"] = ",".join(claims)
    if not url:
        status, problem, answer = _ask_own_process(
            folder, _request("localhost", path, headers, body)
        )
    else:
        if token := os.environ.get(TOKEN_VARIABLE):
            headers["Authorization"] = f"Bearer {token.strip()}"
        status, problem, answer = _ask_gateway(url, path, headers, body)
    if status != 200 or problem or not answer.startswith(b"{"):
        raise _Trouble(f"the gateway answered: {problem or f'status {status}'}")
    return answer


def _end_of_transcript(payload: bytes) -> bytes:
    """The last lines of the session's file, which tell what the agent's hooks leave out."""
    import _json

    after = payload.partition(b'"transcript_path":')[2][:8192].decode(errors="replace").lstrip()
    try:
        path = _json.scanstring(after, 1)[0]
        if not (after.startswith('"') and path.endswith(".jsonl") and os.path.isfile(path)):
            return b""
        with open(path, "rb") as file:
            file.seek(max(0, os.path.getsize(path) - _TRANSCRIPT_BYTES))
            lines = file.read(_TRANSCRIPT_BYTES).rsplit(b"\n", _TRANSCRIPT_LINES)
    except (OSError, ValueError):
        return b""
    return b"\n".join(lines[-_TRANSCRIPT_LINES:])


def _request(host: str, path: str, headers: dict[str, str], body: bytes) -> bytes:
    headers = headers | {"Host": host, "Content-Length": str(len(body))}
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"POST {path} HTTP/1.0\r\n{lines}\r\n".encode() + body


def _exchange(
    family: int, address: str | tuple[str, int], request: bytes
) -> tuple[int, str, bytes]:
    connection = _socket.socket(family)
    try:
        connection.connect(address)
        connection.sendall(request)
        response = b"".join(iter(lambda: connection.recv(65536), b""))
    finally:
        connection.close()
    if not response:
        raise ConnectionResetError("the gateway closed the connection")
    head, _, answer = response.partition(b"\r\n\r\n")
    problem = head.partition(b"\r\ninner-speech-problem: ")[2].partition(b"\r\n")[0]
    return int(head[9:12]), problem.decode(), answer


def _ask_gateway(
    url: str, path: str, headers: dict[str, str], body: bytes
) -> tuple[int, str, bytes]:
    scheme, _, rest = url.rstrip("/").partition("://")
    host, slash, base = rest.partition("/")
    name, _, port = host.partition(":")
    if scheme == "http" and name in ("127.0.0.1", "localhost") and port:
        request = _request(host, slash + base + path, headers, body)
        return _exchange(_socket.AF_INET, ("127.0.0.1", int(port)), request)

    from http.client import HTTPConnection, HTTPSConnection

    connection = (HTTPSConnection if scheme == "https" else HTTPConnection)(host)
    connection.request("POST", slash + base + path, body, headers)
    response = connection.getresponse()
    return response.status, response.getheader("Inner-Speech-Problem", ""), response.read()


def _ask_own_process(folder: str, request: bytes) -> tuple[int, str, bytes]:
    os.makedirs(folder, 0o700, exist_ok=True)
    # A socket's whole path may be too long for an address.
    os.chdir(folder)
    found = os.stat(".")
    if found.st_uid != os.geteuid() or found.st_mode & 0o077:
        raise _Trouble(f"{folder} is open to other users; run `inner-speech connect` again")
    waited = started = False
    while True:
        try:
            return _exchange(_socket.AF_UNIX, SOCKET, request)
        except (ConnectionError, FileNotFoundError):
            if started:
                with open(FAILED_START, "w"):
                    raise _Trouble(f"the process did not start; see {folder}/{LOG}") from None
        if not waited:
            waited = True
            _signal.setitimer(_signal.ITIMER_REAL, MOST_SECONDS - _SECONDS)
        if not (started := _start(folder)):
            time.sleep(0.02)


def _start(folder: str) -> bool:
    """False if another process has the lock, which it keeps for as long as it lives.

    The socket listens before the process runs, so every hook can simply connect and wait.
    """
    import fcntl
    import socket
    import subprocess

    os.umask(0o077)
    with open(LOCK, "a") as lock, socket.socket(socket.AF_UNIX) as listener:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        # A broken installation must not cost every hook a start.
        failed_at = os.path.getmtime(FAILED_START) if os.path.exists(FAILED_START) else 0
        if 0 <= time.time() - failed_at < _RETRY_START_SECONDS:
            raise _Trouble(f"the process did not start; see {folder}/{LOG}")
        if os.path.lexists(SOCKET):
            os.unlink(SOCKET)
        listener.bind(SOCKET)
        listener.listen(128)
        command = [sys.executable, "-E", "-P", "-m", "inner_speech", "gateway", "--local"]
        command += ["--data", folder, "--idle", str(_IDLE_SECONDS)]
        with open(LOG, "w") as log:
            process = subprocess.Popen(
                [*command, "--socket-fd", str(listener.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=(lock.fileno(), listener.fileno()),
                start_new_session=True,
                env={key: value for key, value in os.environ.items() if key.startswith(_INHERITED)},
            )
        lock.truncate(0)
        lock.write(str(process.pid))
    return True


if __name__ == "__main__":
    main(*sys.argv[1:])
