"""The names of folders that tools fill, and people do not. They can be huge.

A box's start waits for this, so it imports nothing.
"""

GENERATED_FOLDERS = tuple(
    "node_modules bower_components __pycache__ .venv .tox .nox .eggs .cache .next .nuxt .turbo .gradle"
    " .terraform .svelte-kit .angular .expo .dart_tool .build .ipynb_checkpoints .parcel-cache .sass-cache"
    " .pnpm-store .docusaurus .vite .astro .nyc_output .hypothesis .stack-work .zig-cache .direnv .output"
    " .serverless .jekyll-cache .deps .libs .trash CMakeFiles DerivedData htmlcov site-packages"
    " .mypy_cache .pytest_cache .ruff_cache".split()
)
OUTPUT_MARKERS = frozenset({"CACHEDIR.TAG", "pyvenv.cfg"})  # a tool puts one in a folder of any name
_NAMES = frozenset(map(str.lower, GENERATED_FOLDERS))
_ENDINGS = (".egg-info", ".dist-info", ".dsym")


def is_generated_folder(name: str) -> bool:
    name = name.lower()
    return name in _NAMES or name.endswith(_ENDINGS) or _is_a_tools_cache(name)


def _is_a_tools_cache(name: str) -> bool:
    return name.startswith(".") and name.endswith("cache")
