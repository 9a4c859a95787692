"""Secrets in commands that do not call them that: short flags, logins, pipes and secret stores."""

from collections.abc import Iterator
from typing import Final

from inner_speech import lazy_regex
from inner_speech.redaction.detectors import syntax
from inner_speech.redaction.detectors.syntax import OPTIONS, WORD, Login
from inner_speech.redaction.scanning import Detector, Span

_USER_AND_PASSWORD: Final = (
    r"""(?:'[^\s:']*:([^'\n]+)'|"[^\s:"]*:([^"\n]+)"|[^\s:"']*:([^\s"'`\\;&|<>()]+))"""
)
_AFTER: Final = (
    # A program, and what stands between its other options and a password.
    ("curl", rf"(?:-[sSfkLvi]*[uU]|--user|--proxy-user)[ =]?{_USER_AND_PASSWORD}"),
    ("https?|xh", rf"-a +{_USER_AND_PASSWORD}"),
    ("(?:mysql|mariadb)[a-z-]*|7za?|(?:un)?rar", f"-p{WORD}"),
    ("mysqladmin", f"password +{WORD}"),
    ("(?:docker|podman|buildah|skopeo|oras|az|oc|cf|registry) login|twine upload", f"-p +{WORD}"),
    ("mongo(?:sh|dump|restore|export|import)?|cqlsh|cypher-shell|beeline", f"-p *{WORD}"),
    ("(?:redis|valkey)-cli", f"(?:-a|(?i:auth)) +{WORD}"),
    ("sqlcmd|osql|bcp|mosquitto_[ps]ub|(?:un)?zip|ipmitool|ssh-keygen", f"-P *{WORD}"),
    ("ssh-keygen", f"-N +{WORD}"),
    ("ldap[a-z]+|security add-[a-z-]+", f"-w +{WORD}"),
    ("openssl", rf"(?:-k +|-pass(?:in|out|word)? +pass:){WORD}"),
    ("[xw]l?freerdp3?", f"/p:{WORD}"),
    ("snmp(?:bulk)?(?:walk|get|set)", f"-[AXc] +{WORD}"),
    ("nmcli", rf"(?:password|wifi-sec\.psk) +{WORD}"),
    ("net use", r"/(?i:user):\S+ +([^\s\"'`/*;&|<>()][^\s\"'`;&|<>()]*)"),
    (r"mount(?:\.cifs)?", r"""-o *["']?\S*?\bpass(?:word)?=([^\s,"']+)"""),
    ("put-parameter", f"--type[ =]SecureString{OPTIONS}--value[ =]{WORD}"),
    ("put-parameter", f"--value[ =]{WORD}{OPTIONS}--type[ =]SecureString"),
    ("pulumi config set", rf"--secret +[\w:.]+ +{WORD}"),
    ("pulumi config set", rf"[\w:.]+ +{WORD} +--secret"),
    ("poetry config", rf"http-basic\.\S+ +\S+ +{WORD}"),
    ("signtool", f"/p +{WORD}"),
    ("user(?:add|mod)|security (?:unlock|create)-keychain", f"-p +{WORD}"),
    ("(?i:acl setuser)", f">{WORD}"),
    ("snmp-server", f"community +{WORD}"),
    ("nuget push", f"-k +{WORD}"),
    ("smbclient|rpcclient", rf"""(?:-U|--user)[ =]?["']?[^\s%]+%{WORD}"""),
    ("lftp", rf"""-u +["']?[^\s,]+,{WORD}"""),
    ("rabbitmqctl", rf"(?:add_user|change_password) +\S+ +{WORD}"),
    ("htpasswd", rf"-[A-Za-z]*(?:nB?b[A-Za-z]*|bB?n[A-Za-z]*|b[A-Za-z]* +[^\s-]\S*) +\S+ +{WORD}"),
    ("mc (?:alias set|config host add)", rf"https?://\S+ +\S+ +{WORD}"),
    ("gh secret set", f"(?:-b|--body)[ =]?{WORD}"),
    ("keyvault secret set", f"--value[ =]{WORD}"),
    ("user-secrets", rf"set +\S+ +{WORD}"),
    ("(?i:ConvertTo-SecureString)", f"(?:-String +)?{syntax.STRING}"),
    (
        "sqlplus|sqlcl|sqlldr|expdp|impdp|rman",
        r"""(?:userid=)?["']?[A-Za-z][\w$#]*/\\?"?([^\s"'\\@/;|&]+)(?:[\s@"'\\]|$)""",
    ),
)
_READS_A_PASSWORD: Final = (
    r"(?:--password-stdin|--with-(?:token|api-key)|--passphrase-fd|--stdin-?pass|\bsudo +-[a-z]*S"
    r"|\b(?:ch)?passwd\b|\bkinit\b|\bcryptsetup\b|\bsecrets? (?:create|put|set|versions add)\b)"
)
_ECHO: Final = rf"""\b(?:echo(?: +-[ne]+)?|printf(?: +["']?%s(?:\\n)?["']?)?) +{WORD} *"""


class SecretAssignments(Detector):
    """Every `name=value` in the rest of a command that writes to a store of secrets."""

    _SETTING: Final = lazy_regex.compile(
        rb"""(?:\s|--from-literal=)["']?\w[\w.-]*+="""
        rb"""(?:'([^'\n]++)'|"([^"\n]++)"|([^\s"'`\\;&|<>()@-][^\s"'`\\;&|<>()]*+))"""
    )

    def find(self, data: bytes) -> Iterator[Span]:
        for command in self.matches(data):
            for setting in self._SETTING.finditer(data, *command.span()):
                if syntax.literal(setting[setting.lastindex or 0]):
                    yield setting.span(setting.lastindex or 0)


def _cookies(value: bytes) -> bool:
    return syntax.literal(value) and b"=" in value


DETECTORS: Final = (
    *(
        Login(rf"\b(?:{program}){OPTIONS}{rest}", syntax.literal, rf"\b(?:{program})[ \t]")
        for program, rest in _AFTER
    ),
    Detector(rf"\bsshpass +-p *{WORD}", syntax.literal, "sshpass"),
    Detector(
        rf"\bcurl{OPTIONS}(?:-b|--cookie)[ =]?{WORD}", _cookies, r"\s(?:-b|--cookie)[ =]?\S+="
    ),
    # Whatever the program: a key as the user, a user with a password, and -p beside -u.
    Detector(r"""\s(?:-u|--user)[ =]?["']?([\w-]{16,}):""", syntax.key, r"\s(?:-u|--user)"),
    Detector(rf"\s(?:-u|--user)[ =]{_USER_AND_PASSWORD}", syntax.random, r"\s(?:-u|--user)"),
    Detector(
        rf"\s(?:-[uUl]|--user(?:name)?|login){OPTIONS}-[pP] *{WORD}",
        syntax.random,
        r" -[pP] *\S",
    ),
    Detector(
        rf"\b(?:vault login|AUTH|net user \S+) +{WORD}", syntax.chosen, "vault login|AUTH |net user"
    ),
    Detector(rf"(?:operator unseal +|-Dsonar\.login=){WORD}", syntax.random, r"unseal |r\.login="),
    Detector(rf"[0-9]> (?i:auth) +(?:\w+ +)?{WORD}", syntax.any_password, "> (?i:auth) "),
    Detector(rf"\b(?:put-parameter){OPTIONS}--value[ =]{WORD}", syntax.random, "put-parameter"),
    Detector(
        rf"\b(?:(?:poetry|composer|bundle|pulumi) config(?: +\S+){{1,3}}|[a-z]+ login|auth \w+ +-t)"
        rf" +(?:\w+:)?{WORD}",
        syntax.key,
        r"(?:poetry|composer|bundle|pulumi) config|[a-z] login |auth \w+ +-t",
    ),
    SecretAssignments(
        r"\b(?:create secret generic|vault (?:kv put|kv patch|write)|secrets set) "
        r"(?:[^\n;&|]|\\\n)*",
        hint="create secret generic|vault (?:kv|write)|secrets set",
    ),
    # On standard input.
    Detector(rf"{_ECHO}\|[^\n;&|]*{_READS_A_PASSWORD}", syntax.literal, _READS_A_PASSWORD),
    Detector(rf"{_READS_A_PASSWORD}[^\n;&|<]*<<< *{WORD}", syntax.literal, "<<<"),
    Detector(
        rf"{_ECHO}(?:\| *base64 *(?:$|[^ -]|-w)|\| *\w+ login\b"
        r"|>>? *\S*(?i:pass|secret|token|key))",
        syntax.key,
        r"\b(?:echo|printf) +(?:\S+ +)?\S+ *[|>]",
    ),
)
