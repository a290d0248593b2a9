"""The variables through which a program can be made to run other code than its own."""

import re

from .strace import spell, strings

_LOADS_CODE = re.compile(
    r"(?:LD_PRELOAD|LD_AUDIT|BASH_ENV|PERL5OPT|RUBYOPT|PYTHONHOME|GCONV_PATH|OPENSSL_CONF|OPENSSL_MODULES"
    r"|LD_LIBRARY_PATH|NODE_PATH|PYTHONPATH|PYTHONUSERBASE|PERL5LIB|RUBYLIB)=.",
    re.DOTALL,
)
# Node takes quotes and backslashes anywhere in this, so only what is known to load nothing is passed over.
_NODE_TUNING = re.compile(
    r"NODE_OPTIONS=(?:\s*--(?:max[-_][\w-]+=\d+|no-[\w-]+|trace-\w+|use-\w+-ca|enable-source-maps"
    r"|openssl-legacy-provider|dns-result-order=[\w-]+|unhandled-rejections=[\w-]+)(?!\S))*\s*"
)
_STARTS = ("LD_", "BASH_ENV", "PERL5", "RUBY", "PYTHON", "GCONV_", "OPENSSL_", "NODE_")
_CANDIDATE = re.compile('"(?:' + "|".join(re.escape(spell(start)) for start in _STARTS) + r')[\\x0-9a-f]*"')


def injecting_variables(environment: str) -> tuple[str, ...]:
    """Their names, from an environment as strace spells it."""
    settings = strings("".join(_CANDIDATE.findall(environment)))
    return tuple(sorted({each.partition("=")[0] for each in settings if _injects(each)}))


def _injects(setting: str) -> bool:
    if setting.startswith("NODE_OPTIONS="):
        return not _NODE_TUNING.fullmatch(setting)
    return bool(_LOADS_CODE.match(setting))
