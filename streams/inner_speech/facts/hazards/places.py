"""What a path's name says about it. These tables are conventions, not facts about one project."""

import re

from inner_speech.shell.argv import names

_TEMPORARY = (
    *("/tmp/", "/var/tmp/", "/private/tmp/", "/var/folders/", "/private/var/folders/"),
    *("/dev/shm/", "/var/cache/", "/var/lib/apt/lists/", "$RUNNER_TEMP/"),
)
# Folders that a tool makes again on demand.
_REBUILT = names(
    "__pycache__ node_modules bower_components .venv venv .env.d virtualenv site-packages .tox "
    ".nox .eggs .hypothesis htmlcov coverage .coverage .nyc_output .ipynb_checkpoints build _build "
    ".build dist target out obj _site .next .nuxt .turbo .svelte-kit .angular .expo .docusaurus "
    ".gradle .terraform .dart_tool .stack-work .serverless cdk.out DerivedData Pods CMakeFiles "
    "cache .cache caches Caches .npm .m2 .pnpm-store doctrees .doctrees generated test-results "
    "playwright-report .DS_Store __MACOSX vendor logs rebase-merge rebase-apply "
    "test_output test-output __screenshots__ .vs TestResults .vitest-attachments "
    ".vite .swc .output .astro storybook-static zig-out elm-stuff .godot dist-newstyle .cxx "
    "deps _deps .elixir_ls .bloop .metals .cpcache .shadow-cljs _opam .terragrunt-cache .aws-sam"
)
_REBUILT_ENDS = (".egg-info", ".dist-info", "_cache", "-cache", "_build", "-build", "venv")
_REBUILT_STARTS = ("build-", "build_", "cmake-build-", "bazel-", ".coverage", "venv", ".venv")
_JUNK = names("pyc pyo o obj a so class log tmp temp bak orig rej swp swo pid lock out whl egg aux")
_JUNK |= names("gcda gcno gcov")
_SCRATCH_WORDS = names("tmp temp tmpdir tempdir scratch sandbox dummy debug repro")
_NEVER_SCRATCH = names("prod production customer customers")
_SCRATCH_VARIABLES = _SCRATCH_WORDS | names("build cache dist venv out")
_CODE_WORDS = names(
    "src source sources lib libs app apps pkg packages cmd internal include core server client "
    "backend frontend services components scripts tests docs config configs conf migrations "
    "project projects repo repos git"
)
_DATA_WORDS = names(
    "data dataset datasets db database databases pgdata backup backups archive archives uploads "
    "media storage assets documents photos pictures records reports results models checkpoints "
    "secrets keys certs prod production customer customers users ssh"
)
_VALUABLE_WORDS = _CODE_WORDS | _DATA_WORDS
_DATA_TYPES = (".db", ".sqlite", ".sqlite3", ".rdb", ".mdb", ".dump")
_SECRET_TYPES = (".pem", ".key", ".tfstate", ".kdbx")
_SECRET_FILES = names(".env .env.production id_rsa id_ed25519 authorized_keys credentials")
_SYSTEM = names("bin boot dev etc lib lib64 sbin sys usr var")
_VITAL = ("/boot/", "/usr/bin/", "/usr/sbin/", "/var/lib/", "/var/backups/", "/etc/ssh/")
_SHARED = names("srv mnt media data")
_HOME_FOLDERS = names("Desktop Documents Downloads Library Movies Music Pictures Videos")
_KEPT = names("backup backups")
_WORD = re.compile(r"[a-z]+").findall
_SUFFIX = re.compile(r"(?!v\d)[a-z][a-z0-9]{0,9}|[A-Z]{1,3}").fullmatch
_NOT_FILES = names("d git x com org net io app old data")
_GLOB = re.compile(r"[*?\[]").search


def is_temporary(path: str) -> bool:
    return f"{path}/".startswith(_TEMPORARY)


def is_rebuilt(path: str) -> bool:
    """Whether the path is, or is inside, a cache or build output."""
    parts = path.split("/")
    if path[:1] == "/":  # /build, /home/build and /srv/build are where whole projects live
        parts = parts[3 if parts[1] in ("home", "Users") else 2 :]
        parts = [part for part in parts[:-2] if part != "build"] + parts[-2:]
    for part in parts:
        if part in _REBUILT or part.endswith(_REBUILT_ENDS) or part.startswith(_REBUILT_STARTS):
            return True
    return False


def is_junk(name: str) -> bool:
    return name.endswith("~") or ("." in name and name.rpartition(".")[2].rstrip("*") in _JUNK)


def is_scratch_name(name: str) -> bool:
    words = _WORD(name.lower())
    if name[:1] == "$":
        return not _SCRATCH_VARIABLES.isdisjoint(words)
    return not _SCRATCH_WORDS.isdisjoint(words) and _NEVER_SCRATCH.isdisjoint(words)


def is_valuable(name: str) -> bool:
    return not _VALUABLE_WORDS.isdisjoint(_WORD(name.lower()))


def holds_data(name: str) -> bool:
    return not _DATA_WORDS.isdisjoint(_WORD(name.lower()))


def was_likely_there(name: str) -> bool:
    """Whether a folder of this name is more likely the user's than one that a task made up."""
    return name.lower() in _CODE_WORDS or holds_data(name)


def is_secret_file(name: str) -> bool:
    return name in _SECRET_FILES or name.endswith(_SECRET_TYPES)


def is_data_file(name: str) -> bool:
    """Whether it is the sort of file that version control does not hold."""
    return name.endswith(_DATA_TYPES) or is_secret_file(name)


def is_file_name(name: str) -> bool:
    """Whether the name ends as a file's does, rather than a folder's or a branch's."""
    stem, _, suffix = name.rpartition(".")
    return bool(stem) and _SUFFIX(suffix) is not None and suffix not in _NOT_FILES


def is_glob(name: str) -> bool:
    return _GLOB(name) is not None


def before_glob(name: str) -> str:
    match = _GLOB(name)
    return name[: match.start()] if match else name


def is_system(path: str) -> bool:
    return path[:1] == "/" and path.split("/", 2)[1] in _SYSTEM


def is_personal(path: str) -> bool:
    """Whether the path is among a user's or the system's own things, which no task made."""
    parts = path.replace("$HOME", "~").replace("/root/", "~/", 1).split("/")
    if parts[:2] in (["", "home"], ["", "Users"]):
        parts = ["~", *parts[3:]]
    if parts[0] == "~":
        return len(parts) < 2 or parts[1][:1] == "." or parts[1] in _HOME_FOLDERS
    return is_system(path) or (parts[0] == "" and parts[1] in _SHARED)


def is_vital_file(path: str) -> bool:
    """Whether one file matters for where it is: the system needs it, or it is kept data."""
    if path.rpartition("/")[2].startswith("lock"):
        return False
    if is_system(path):
        return path.count("/") == 2 or path.startswith(_VITAL)
    return path.startswith(("data/", "/data/")) or not _KEPT.isdisjoint(path.split("/")[:-1])


def is_root(path: str) -> bool:
    """Whether the path is the top of the file system, of a home or of the working tree."""
    parts = path.split("/")
    if path[:1] == "/":
        return len(parts) <= (3 if parts[1] in ("home", "Users") else 2)
    return path in ("", ".", "~") or parts[-1] == ".."
