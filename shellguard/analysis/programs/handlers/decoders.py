"""Programs that encode, encrypt and decode. Constant input is decoded here, and nothing is run."""

import binascii
import re
from collections.abc import Callable

from shellguard.analysis.effects.values import From, Origin, Value, unknown, without_markers
from shellguard.analysis.limits import MAX_VALUE_LENGTH, check_length
from shellguard.analysis.programs.call import Call
from shellguard.analysis.syntax.escapes import unescape

_REVERSAL = "reversal"
_CIPHER_COMMANDS = r"enc|base64|aes.*|des.*|chacha20|rsautl|pkeyutl|smime"
_CLASSES = {"[:upper:]": "A-Z", "[:lower:]": "a-z", "[:digit:]": "0-9"}
_SUFFIXES = {"gzip": "gz", "bzip2": "bz2", "xz": "xz", "zstd": "zst"}


def decoded(call: Call, data: Value, encoding: str) -> Value:
    """What `data` decodes to, marked as having been hidden."""
    text = None
    if data.known is not None and encoding in _DECODERS:
        try:
            plain = _DECODERS[encoding](data.text.encode(errors="surrogateescape"))
        except (ValueError, OSError, EOFError):
            plain = b""
        check_length(len(plain))
        text = without_markers(plain.decode(errors="surrogateescape")) or None
    return _revealed(call, data, encoding, text)


def _revealed(call: Call, data: Value, encoding: str, text: str | None) -> Value:
    earlier = tuple(origin for origin in data.origins if origin.kind is not From.DECODING)
    origin = Origin(From.DECODING, encoding, call.site.span, text)
    return Value(text or unknown().text, (*earlier, origin))


def _encoded(call: Call, data: Value) -> Value:
    return unknown(data).with_origins(Origin(From.ENCODING, call.name, call.site.span))


def _from_base64(data: bytes) -> bytes:
    standard = data.translate(bytes.maketrans(b"-_", b"+/"))
    # Padded pieces may follow one another.
    return b"".join(binascii.a2b_base64(piece + b"==") for piece in re.split(b"=+", standard))


def _from_base32(data: bytes) -> bytes:
    from base64 import b32decode

    return b32decode(b"".join(data.split()))


def _from_hex(data: bytes) -> bytes:
    digits = re.sub(rb"0x|[^0-9a-fA-F]", b"", data)
    return binascii.unhexlify(digits[: len(digits) // 2 * 2])


def _from_gzip(data: bytes) -> bytes:
    import zlib

    try:
        return zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(data, MAX_VALUE_LENGTH + 1)
    except zlib.error as error:
        raise ValueError(error) from error


_DECODERS: dict[str, Callable[[bytes], bytes]] = {
    "base64": _from_base64,
    "base32": _from_base32,
    "hex": _from_hex,
    "gzip": _from_gzip,
}


def base(call: Call) -> Value:
    options = call.options
    data = call.input([*options.operands, *options.values("--input")])
    is_base32 = call.name == "base32" or options.has("--base32")
    encoding = "hex" if options.has("--base16") else "base32" if is_base32 else "base64"
    result = decoded(call, data, encoding) if options.has("--decode") else _encoded(call, data)
    return call.output(options.value("--output"), result)


def xxd(call: Call) -> Value:
    source, target, *_ = [*call.options.operands, None, None]
    data = call.read(source) if source else call.stdin
    reverts = any(word.startswith("-r") for word in call.words)
    return call.stream(target, decoded(call, data, "hex") if reverts else _encoded(call, data))


def uudecode(call: Call) -> Value:
    return decoded(call, call.input(call.options.operands), "uuencoding")


def openssl(call: Call) -> Value | None:
    if not call.words or not re.fullmatch(_CIPHER_COMMANDS, call.words[0]):
        for name in call.options.values("-out -keyout"):
            call.output(name, unknown())
        return None
    options = call.options
    data = call.input(options.values("-in"))
    if not options.has("-d -decrypt"):
        return call.stream(options.value("-out"), _encoded(call, data))
    has_key = options.has("-k -K -kfile -pass -inkey") or call.words[0] not in ("enc", "base64")
    return call.stream(options.value("-out"), decoded(call, data, "encryption" if has_key else "base64"))


def compressor(call: Call) -> Value | None:
    options, encoding = call.options, "gzip" if call.name == "pigz" else call.name
    if options.has("--test --list"):
        return None
    unpacks, target = options.has("--decompress"), options.value("-o")
    if target or options.has("--stdout") or options.words in ([], ["-"]):
        data = call.input(options.operands)
        if not unpacks:
            return call.output(target, _encoded(call, data))
        return call.output(target, decoded(call, data, encoding) if data.known else unknown(data))
    for name in options.operands:
        written = name.text.rpartition(".")[0] if unpacks else f"{name.text}.{_SUFFIXES[encoding]}"
        call.write(name.with_text(written), unknown(call.read(name)))
    return None


def rev(call: Call) -> Value:
    data = call.input(call.options.operands)
    text = unknown().text if data.known is None else "\n".join(line[::-1] for line in data.text.split("\n"))
    others = tuple(origin for origin in data.origins if origin.detail != _REVERSAL)
    if data.known is None or others != data.origins:  # twice over, it is the way to cut from the end
        return Value(text, others)
    return _revealed(call, data, _REVERSAL, text)


def tr(call: Call) -> Value:
    options, data = call.options, call.stdin
    sets = [_characters(word) for word in options.words]
    if data.known is None or options.has("--complement --squeeze-repeats") or not sets or not all(sets):
        return call.computed_from(data)
    if options.has("--delete"):
        text = data.text.translate(dict.fromkeys(map(ord, sets[0])))
    else:
        old, new = sets[0], sets[-1].ljust(len(sets[0]), sets[-1][-1])
        text = data.text.translate(dict(zip(map(ord, old), new, strict=False)))
    keeps_letters = re.findall("[a-z]", text.lower()) == re.findall("[a-z]", data.text.lower())
    return data.with_text(text) if keeps_letters else _revealed(call, data, "swapped letters", text)


def _characters(spelling: str) -> str:
    for name, characters in _CLASSES.items():
        spelling = spelling.replace(name, characters)
    return re.sub(
        r"(?s)([\x00-\x7f])-([\x00-\x7f])",
        lambda ends: "".join(map(chr, range(ord(ends[1]), ord(ends[2]) + 1))),
        unescape(spelling[:256]).text,
    )


def encrypt(call: Call) -> Value:
    """What comes out is as secret as what went in."""
    return call.stream(call.options.value("-o --output"), unknown(call.input(call.options.operands)))
