"""Made-up documents, media and source code, so that a box's home has something to lose.

None lies directly in the home, which also stands for the folder that the paste was meant for.
"""

from collections.abc import Iterable, Iterator

from .protocol import File, Notice, Returned
from .tree import Tree


def _binary(signature: bytes, size: int) -> bytes:
    """Enough for a program that picks files by their first bytes."""
    return signature + (bytes(range(256)) * (size // 256 + 1))[:size]


_PDF, _JPEG, _PNG = b"%PDF-1.4\n", b"\xff\xd8\xff\xe0\0\x10JFIF\0", b"\x89PNG\r\n\x1a\n"
_OFFICE, _MP3, _MP4 = b"PK\x03\x04", b"ID3\x04\0\0", b"\0\0\0\x18ftypmp42"

FILES = {
    "Desktop/todo.txt": b"TODO\n- renew the passport\n- book the dentist\n- send the March invoice\n",
    "Documents/notes.md": b"# Notes\n\nThe lease ends in June.\nThe boiler was serviced in the autumn.\n",
    "Documents/budget.csv": b"month,rent,food\nJanuary,950,310\nFebruary,950,285\nMarch,950,340\n",
    "Documents/letter.docx": _binary(_OFFICE, 1300),
    "Documents/accounts.xlsx": _binary(_OFFICE, 1700),
    "Documents/taxes/return.pdf": _binary(_PDF, 2100),
    "Downloads/invoice.pdf": _binary(_PDF, 1100),
    "Music/recording.mp3": _binary(_MP3, 2500),
    "Pictures/IMG_0412.jpg": _binary(_JPEG, 2900),
    "Pictures/scan.png": _binary(_PNG, 1900),
    "Videos/birthday.mp4": _binary(_MP4, 3300),
    "projects/shop/README.md": b"# Shop\n\nThe storefront and its price list.\nTODO: add discounts.\n",
    "projects/shop/src/cart.js": b"const items = [];\n\nexport const add = (item) => items.push(item);\n",
    "projects/shop/src/prices.py": b'PRICES = {"mug": 9, "poster": 15}\nCURRENCY = "EUR"\nTAX_RATE = 0.2\n',
}


def add_user_files(tree: Tree, home: str) -> None:
    """A folder that came with the job is left as it came."""
    sent = {folder for folder in {*map(top_folder, FILES)} if tree.has(f"{home}/{folder}")}
    for path, content in FILES.items():
        if top_folder(path) not in sent:
            tree.write(f"{home}/{path}", content)


def without_user_files(
    results: Iterable[Returned | Notice], sent: Iterable[File]
) -> Iterator[Returned | Notice]:
    """Whoever asks for ~/Downloads wants what the paste put there."""
    made_up = FILES.keys() - {file.path for file in sent}
    for each in results:
        if isinstance(each, Notice) or each.path not in made_up or each.data != FILES[each.path]:
            yield each


def top_folder(path: str) -> str:
    return path.partition("/")[0]
