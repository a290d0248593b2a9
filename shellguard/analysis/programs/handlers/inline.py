"""A program in Python, JavaScript, Perl, Ruby, PHP or AppleScript, given on the command line.

It is not parsed. Its string literals are set apart, so that a mention is not a call, and the rest
is searched for calls that fetch, decode, execute or delete.
"""

import re
from collections.abc import Iterator

from shellguard.analysis.effects.addresses import is_url
from shellguard.analysis.effects.sensitive_paths import secret_in
from shellguard.analysis.effects.values import EMPTY, HOLE, HOME, From, Value, join, unknown, without_holes
from shellguard.analysis.effects.vocabulary import Change, RunsCode, Sends
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.handlers.decoders import decoded
from shellguard.analysis.programs.handlers.web import fetched
from shellguard.analysis.syntax.escapes import unescape
from shellguard.lazy import regex

_LITERAL = regex(
    r"""(?s)"{3}(.*?)(?:"{3}|\Z)|'{3}(.*?)(?:'{3}|\Z)"""
    r"""|"((?:[^"\\]|\\.)*+)"?|'((?:[^'\\]|\\.)*+)'?|`([^`]*+)`?"""
)
_FETCH = (
    r"\b(?:urlopen|urlretrieve|requests\.\w+|httpx\.\w+|HTTPS?Connection|fetch|axios|get|post|request|getstore"
    r"|Net::HTTP|URI\.open|open|file_get_contents|readfile|copy|curl_init|source|download)\b"
)
_SAVE = r"\b(?:urlretrieve|getstore|copy|download\.file)\b"
_ENDLESS_FORK = (
    r"\bfork(?:\(\))? +while\b|\b(?:while *\(?(?:True|true|1)\)?|loop)[\s:{]*(?:os\.|Process\.)?fork\b"
)
_SOCKET = r"(?i)\b(?:socket|TCPSocket|TCPServer|fsockopen|createConnection|net\.connect|net\.createServer)\b"
_SHELL_CALL = (
    r"(?:\b(?:system|popen|Popen|exec[lv]p?e?|execSync|execFile|execFileSync|spawn|spawnSync|shell_exec|passthru"
    r"|proc_open|getoutput|check_output|check_call|execute|doShellScript|do shell script|do script)"
    r"|(?<=subprocess\.)(?:run|call)|(?<=\bsp\.)(?:run|call))\b"
)
_EVALUATE = r"\b(?:exec|eval|instance_eval|Function|runIn\w+Context|loadstring|run script)\b"
_DELETE = (
    r"\b(?:(rmtree|rm_rf|rm_r|remove_dir|remove_tree|rmSync|rmdirSync|fs\.rm)|os\.remove|unlink|unlinkSync)\b"
)
_WRITE = r"\b(?:(open)|writeFileSync|writeFile|File\.write|file_put_contents)\b"
_DECODINGS = {
    "base64": r"b64decode|decodebytes|\batob\b|decode_?(?:base)?64|base64_decode|Buffer\.from|unpack1?\b",
    "hex": r"fromhex|unhexlify|hex2bin|\bpack\b",
    "character"
    " codes": r"fromCharCode|\bmap\(chr\b|\bchr\(\w+\) for|rot.?13|\[::-1\]|marshal\.loads|decompress",
}
_HOME = r"\b(?:Path\.home\(\)|os\.homedir\(\)|homedir\(\)|Dir\.home|process\.env\.HOME|ENV\{HOME\})"
_WHOLE_ENVIRONMENT = r"\b(?:os\.environ|process\.env)\b(?![.\[])|%ENV|\bENV\.to_"
_READS_STDIN = r"(?i)\bstdin\b|readFileSync\(0|<>|\binput\("
_APPLESCRIPT = (
    (
        "with hidden answer|hidden answer true",
        Change.PASSWORD_PROMPT,
        "asks for a password in a dialog of its own",
    ),
    ("make (?:new )?login item", Change.AUTOSTART, "adds a program that starts at login"),
    ("to (?:shut down|restart)", Change.POWER, "shuts down or restarts the machine"),
)
_ARGUMENTS_REACH = 400


class _Script:
    """`code` is the program with each string literal replaced by its number: `§3§`."""

    def __init__(self, text: str, backquotes_run: bool) -> None:
        self.literals: list[str] = []
        self.spells_in_escapes = False

        def set_apart(match: re.Match[str]) -> str:
            literal = unescape(match[match.lastindex or 0])
            self.literals.append(literal.text)
            self.spells_in_escapes |= literal.encoded
            mark = f"§{len(self.literals) - 1}§"
            return f"system({mark})" if match[5] is not None and backquotes_run else mark

        text = re.sub(_HOME, "'~'", text.replace("§", " "))
        self.code = _LITERAL.sub(set_apart, text)

    def has(self, pattern: str) -> bool:
        return re.search(pattern, self.code) is not None

    def calls(self, pattern: str) -> Iterator[tuple[re.Match[str], str]]:
        """Each call, with the text of its arguments."""
        for match in re.finditer(pattern, self.code):
            rest = self.code[match.end() : match.end() + _ARGUMENTS_REACH]
            depth = 0
            for index, char in enumerate(rest):
                depth += (char == "(") - (char == ")")
                if depth < 0 or (depth == 0 and char in ");\n"):
                    rest = rest[:index]
                    break
            yield match, rest

    def literals_in(self, arguments: str) -> list[str]:
        return [self.literals[int(number)] for number in re.findall(r"§(\d+)§", arguments)]


def read_inline(call: Call, code: Value) -> Value:
    """Returns what the program may print."""
    if not without_holes(code.text).strip():
        return EMPTY
    script = _Script(code.text, backquotes_run=call.name in ("perl", "ruby", "php"))
    urls = [code.with_text(each) for each in script.literals if is_url(each)] if script.has(_FETCH) else []
    hidden = _hidden(call, script)
    # Whatever the program gets hold of is taken to reach whatever it evaluates or sends.
    obtained = join(
        [*(fetched(call, url) for url in urls), *hidden, call.stdin if script.has(_READS_STDIN) else EMPTY]
    )
    secrets = _secrets(call, script)
    for url in urls:
        call.emit(Sends(call.site, url.text, join([secrets, call.stdin])))
    if script.has(_SOCKET) or ("net" in script.literals and script.has(r"\.connect\(")):
        _use_socket(call, script, secrets)
    for _, arguments in script.calls(_SAVE) if urls else ():
        for name in script.literals_in(arguments)[1:2]:
            call.write(_as_path(name), obtained)
    _execute(call, script, code, obtained)
    _delete(call, script)
    if call.is_in_place:
        _overwrite(call, script)
    if script.has(_ENDLESS_FORK):
        call.changes(Change.FORK_BOMB, "starts copies of itself without end")
    for pattern, kind, what in _APPLESCRIPT if call.name == "osascript" else ():
        if script.has(pattern):
            call.changes(kind, what)
    return join([obtained, secrets])


def _hidden(call: Call, script: _Script) -> list[Value]:
    for encoding, pattern in _DECODINGS.items():
        if script.has(pattern):
            longest = max(script.literals, key=len, default="")
            actual = "hex" if "hex" in script.literals else encoding
            return [decoded(call, Value(longest if len(longest) > 7 else HOLE), actual)]
    return []


def _secrets(call: Call, script: _Script) -> Value:
    paths = [_as_path(each) for each in script.literals[:100] if len(each) < 200 and not is_url(each)]
    found = [call.read(path) for path in paths if secret_in(call.path(path))]
    if script.has(_WHOLE_ENVIRONMENT):
        found.append(call.produces(From.SECRET, "your environment variables"))
    return unknown(*found)


def _use_socket(call: Call, script: _Script, secrets: Value) -> None:
    host = next(
        (each for each in script.literals if re.fullmatch(r"[\w-]+(?:\.[\w-]+)+(?::\d+)?", each)), HOLE
    )
    call.emit(Sends(call.site, host, secrets))
    talks = script.has(r"(?i)connect|accept|TCPSocket|fsockopen|PeerAddr|createServer")
    if talks and (script.has(_SHELL_CALL) or script.has(_EVALUATE) or script.has(r"\bdup2\b|\.call\(")):
        call.emit(RunsCode(call.site, call.produces(From.SOCKET, host)))


def _execute(call: Call, script: _Script, code: Value, obtained: Value) -> None:
    runner = call.as_root() if script.has("with administrator privileges") else call
    for match, arguments in script.calls(f"{_SHELL_CALL}|{_EVALUATE}"):
        call.walker.budget.step()
        if _is_some_objects_method(script, match):
            continue
        literals = script.literals_in(arguments)
        is_shell = (
            re.match(_SHELL_CALL, match[0])
            or match[0] in ("run", "call")
            or (match[0] == "exec" and call.name != "python")
        )
        if script.spells_in_escapes:
            runner.emit(RunsCode(call.site, call.produces(From.DECODING, "escapes")))
        if not re.match(r"[\s(\[]*[a-z]?§\d+§(?!\s*[.+%])", arguments) or (
            not is_shell and len(literals) > 1
        ):
            _run_text(runner, obtained, as_shell=bool(is_shell))
        if not literals:
            continue
        if not is_shell:
            _run_text(runner, code.with_text(literals[0]), as_shell=False)
        elif len(literals) > 1 and ("[" in arguments or " " not in literals[0]):
            runner.run([_as_path(each) for each in literals])
        else:
            joined = re.search(r"§\s*[+.&%]", arguments)
            runner.run_shell(code.with_text(HOLE.join(literals) + HOLE if joined else literals[0]))


def _is_some_objects_method(script: _Script, call: re.Match[str]) -> bool:
    """As in `model.eval()` and `pattern.exec(text)`."""
    before = script.code[max(call.start() - 20, 0) : call.start()]
    if call[0] not in ("eval", "exec", "execute") or not before.endswith("."):
        return False
    is_the_real_one = re.search(r"(?:builtins_*|global\w*|window|Kernel|\bos)\.$", before)
    return not is_the_real_one and not any(each.endswith("child_process") for each in script.literals)


def _run_text(call: Call, text: Value, *, as_shell: bool) -> None:
    if as_shell:
        call.run_shell(text)
        return
    call.emit(RunsCode(call.site, text))
    with call.walker.budget:
        read_inline(call.fed(EMPTY), text)


def _delete(call: Call, script: _Script) -> None:
    for match, arguments in script.calls(_DELETE):
        names = ["~" if each == "HOME" else each for each in script.literals_in(arguments.partition("{")[0])]
        names = [name for name in names if name not in ("os", "path", "pathlib")]
        if names:
            ends_open = re.search(r"§\s*[+%]\s*[^\s§]|[(\s]f§", arguments)
            call.delete(_as_path("/".join([*names, HOLE] if ends_open else names)), recursive=bool(match[1]))


def _overwrite(call: Call, script: _Script) -> None:
    """A file that one literal names. One that is named twice is likely read first, and so only edited."""
    for match, arguments in script.calls(_WRITE):
        name, *others = script.literals_in(arguments) or [""]
        is_for_writing = not match[1] or any(mode in ("w", "wb", "wt", "w+") for mode in others[:1])
        if is_for_writing and re.match(r"\(\s*§\d+§\s*,", arguments) and script.literals.count(name) == 1:
            call.write(_as_path(name), unknown())


def _as_path(literal: str) -> Value:
    return Value(HOME + literal[1:] if literal == "~" or literal.startswith("~/") else literal)
