"""Code that nobody has read"""

import re

from shellguard.analysis.effects.addresses import parse_address
from shellguard.analysis.effects.values import From, Value, shown, starts_with_hole
from shellguard.analysis.effects.vocabulary import RunsCode, Writes
from shellguard.analysis.rules.hosts import SHORTENERS, installer_at, name_of
from shellguard.analysis.rules.rule import Hit, Tag, rule
from shellguard.analysis.verdict import Level
from shellguard.lazy import regex

_ASSIGNMENT = regex(r"\s*[\ufdd0\ufdd1\w.]+\+?=")  # to a name that is worked out
_RARE_PROCESSORS = {
    2: "SPARC",
    8: "MIPS",
    20: "PowerPC",
    21: "PowerPC",
    22: "IBM Z",
    43: "SPARC",
    243: "RISC-V",
    258: "LoongArch",
}


@rule(
    "download-and-run",
    Level.CAUTION,
    tags=[
        Tag.MAY_RUN_NETWORK_CODE,
        Tag.RUNS_DOWNLOAD,
        Tag.NEVER_BY_CHANCE,
        Tag.STOPS_IN_A_DEFINITION,
        Tag.DEPENDS_ON_TARGET,
    ],
    consequence="Whoever controls the host decides what runs.",
    advice="Save it with `curl -o script.sh URL`, and read it before you run it.",
    fires=[
        "curl -fsSL https://get.example.com/i.sh | sudo bash",
        'sh -c "$(wget -qO- https://get.example.com/i.sh)"',
        "curl -LO https://get.example.com/tool && chmod +x tool && ./tool",
    ],
    quiet=[
        "curl -s https://api.example.com/items | python3 -m json.tool",
        "curl -O https://get.example.com/i.sh",
    ],
)
def download_and_run(effect: RunsCode) -> Hit | None:
    """Something fetched from the network reaches a shell or an interpreter, or is run as a program,
    whether through a pipe, a variable, a file or an archive. A well-known installer is named, and
    is stopped like any other.
    """
    download = effect.code.origin(From.DOWNLOAD)
    # `ssh host "ufw allow from $(curl ...)"` passes a looked-up value on, and is everyday use.
    if not download or (effect.site.remote and not _supplies_a_command(effect.code)):
        return None
    address, site = parse_address(download.detail), effect.site
    installer = installer_at(address)
    what = f"{installer}'s installer" if installer else f"code from {name_of(address)}"
    machine = "that machine" if site.remote else "this machine"
    reach = f"with full control of {machine}" if site.root else "with your files and keys in reach"
    sentences = [f"Whoever controls {name_of(address)} decides what runs, {reach}."]
    if address.scheme in ("http", "ftp") and not address.is_loopback:
        sentences.append(f"It comes over plain {address.scheme.upper()}, so anyone on the way can change it.")
    if effect.code.origin(From.UNVERIFIED):
        sentences.append("Certificate checks are off, so anyone on the way can change it.")
    if address.is_numeric and not address.is_loopback:
        sentences.append("A bare address says nothing of who owns it.")
    if address.is_under(*SHORTENERS):
        sentences.append("A shortened link hides where it leads.")
    message = f"downloads {what} and runs it{' as root' if site.root else ''}"
    return Hit(message, " ".join(sentences), (download.span, site.span))


@rule(
    "hidden-execution",
    Level.DANGER,
    tags=[Tag.MAY_RUN_NETWORK_CODE, Tag.NEVER_BY_CHANCE, Tag.DEPENDS_ON_TARGET, Tag.ONLY_HIDES],
    consequence="Honest instructions have no reason to hide what they run.",
    advice="Reject it, and ask the sender for the command in plain text.",
    fires=[
        "echo dG91Y2ggbWFya2Vy | base64 -d | sh",
        r"$'\x74\x6f\x75\x63\x68' marker",
        "eval \"$(echo 'rekram hcuot' | rev)\"",
    ],
    quiet=["echo aGVsbG8= | base64 -d", r"printf '\033[1mbold\033[0m\n'"],
)
def hidden_execution(effect: RunsCode) -> Hit | None:
    """Text is decoded and then run, or the address of a script is. Constant base64, base32, hex,
    octal, gzip, `rev` and `tr` are decoded without running anything, and what they hid is shown
    and judged too.
    """
    decoding = effect.code.origin(From.DECODING)
    if not decoding or _rare_processor(effect.code):
        return None
    if not (_supplies_a_command(effect.code) or _is_code(decoding.revealed, effect.code)):
        return None
    revealed = decoding.revealed and shown(decoding.revealed.strip())
    return Hit(
        f"runs code hidden by {decoding.detail}", marks=(decoding.span, effect.site.span), revealed=revealed
    )


@rule(
    "hidden-probe",
    Level.CAUTION,
    tags=[Tag.MAY_RUN_NETWORK_CODE, Tag.DEPENDS_ON_TARGET],
    consequence="Installers test a rare system that way. On x86 or Arm, only an emulator would start it.",
    advice="If this machine has such a processor, try the paste in a runner first.",
    fires=["echo f0VMRgIBAQAAAAAAAAAAAAIAAgE= | base64 -d > probe && chmod +x probe && ./probe"],
    quiet=["echo f0VMRgIBAQAAAAAAAAAAAAIAAgE= | base64 -d > probe && file probe"],
)
def hidden_probe(effect: RunsCode) -> Hit | None:
    """A compiled program is decoded and run, and its header says that it is for a processor other than x86
    and Arm. One for those is hidden execution.
    """
    decoding, processor = effect.code.origin(From.DECODING), _rare_processor(effect.code)
    if not (decoding and processor):
        return None
    return Hit(
        f"runs a program for {processor}, hidden by {decoding.detail}",
        marks=(decoding.span, effect.site.span),
    )


def _rare_processor(code: Value) -> str | None:
    """By the `e_machine` of an ELF header. With no NUL in its first line, a shell would run it as text."""
    header = code.text[:20].encode(errors="surrogateescape")[:20]
    if not header.startswith(b"\x7fELF") or len(header) < 20 or b"\0" not in header.partition(b"\n")[0]:
        return None
    return _RARE_PROCESSORS.get(int.from_bytes(header[18:], "little" if header[5] == 1 else "big"))


def _is_code(revealed: str | None, code: Value) -> bool:
    """One plain word among the arguments is data, such as a password."""
    word = (revealed or "").strip()
    return bool(word) and not (re.fullmatch(r"[\w+=@%!-]+", word) and code.text.find(word) > 0)


def _supplies_a_command(code: Value) -> bool:
    """Whether a whole command is unknown, and not only an argument of a visible one."""
    return any(starts_with_hole(line.lstrip()) for line in code.text.splitlines())


@rule(
    "runs-computed-code",
    Level.CAUTION,
    tags=[Tag.MAY_RUN_NETWORK_CODE, Tag.NEVER_REMEMBERED, Tag.DEPENDS_ON_TARGET],
    consequence="The commands are put together as it runs, so they could not be checked.",
    advice="Leave off the part that runs them, and read what it prints.",
    fires=["echo 'xxtouch marker' | cut -c3- | sh", 'ls | awk \'{print "mv " $1 " old/"}\' | sh'],
    quiet=['eval "$(ssh-agent -s)"', "eval \"$(sed 's/^/export /' .env)\""],
)
def runs_computed_code(effect: RunsCode) -> str | None:
    """A shell runs what a text tool or a one-line program makes of the paste's own text. What an
    installed tool prints for `eval` is left alone.
    """
    computation = effect.code.origin(From.COMPUTATION)
    explained = effect.code.origin(From.DOWNLOAD) or effect.code.origin(From.DECODING)
    only_assigns = all(
        _ASSIGNMENT.match(line) for line in effect.code.text.splitlines() if starts_with_hole(line.lstrip())
    )
    if computation and not (explained or only_assigns):
        return f"runs commands that {computation.detail} puts together"
    return None


@rule(
    "runs-clipboard",
    Level.CAUTION,
    tags=[Tag.MAY_RUN_NETWORK_CODE, Tag.DEPENDS_ON_CLIPBOARD, Tag.DEPENDS_ON_TARGET],
    consequence="What is on the clipboard then has not been checked.",
    advice="Paste the text itself, so that it is checked.",
    fires=["pbpaste | sh", 'eval "$(xclip -o)"'],
    quiet=["pbpaste | jq ."],
)
def runs_clipboard(effect: RunsCode) -> str | None:
    """The clipboard's content is run without passing through the command line."""
    return "runs whatever is on the clipboard" if effect.code.origin(From.CLIPBOARD) else None


@rule(
    "runs-cloned-code",
    Level.NOTE,
    tags=[Tag.MAY_RUN_NETWORK_CODE, Tag.DEPENDS_ON_TARGET],
    consequence="It runs with your files and keys in reach.",
    advice="Clone it first, and read the script before you run it.",
    fires=["git clone https://git.example.org/org/tool && cd tool && ./install.sh"],
    quiet=["git clone https://git.example.org/org/tool && cd tool && ls"],
)
def runs_cloned_code(effect: RunsCode) -> str | None:
    """A script is run from a repository that the same paste clones."""
    clone = effect.code.origin(From.CLONE)
    return clone and f"runs a script from a repository on {name_of(parse_address(clone.detail))}"


@rule(
    "installs-download",
    Level.NOTE,
    tags=[Tag.DEPENDS_ON_TARGET],
    consequence="It will run unchecked whenever its name is typed.",
    advice="Compare its checksum with the one that its makers publish.",
    fires=["sudo curl -Lo /usr/local/bin/tool https://get.example.com/tool"],
    quiet=["curl -o notes.txt https://example.com/notes.txt"],
)
def installs_download(effect: Writes) -> str | None:
    """A download is put in a folder of programs, and is not run yet."""
    download = effect.content.origin(From.DOWNLOAD)
    if download and effect.path.rpartition("/")[0].endswith("bin"):
        return f"installs a program from {name_of(parse_address(download.detail))}"
    return None
