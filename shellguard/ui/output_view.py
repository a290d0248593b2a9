"""What a run printed, to read again once its report has pushed it off the screen."""

import io
import sys

from shellguard.ui.box_output import BoxOutput
from shellguard.ui.listing import Listing
from shellguard.ui.scroller import Scroller

_MOST_CHARACTERS = 200_000


class OutputView(Scroller):
    """It opens at the end, where a run says how it went."""

    def __init__(self, output: str) -> None:
        extent = "the end of what" if len(output) > _MOST_CHARACTERS else "what"
        listing = Listing.of_script(as_text(output[-_MOST_CHARACTERS:]), "", ())
        super().__init__("output", f"{extent} the last run in a box printed", listing)
        self.scroll(sys.maxsize)


def as_text(output: str) -> str:
    """Without its escapes, as when it was first shown."""
    stream = io.TextIOWrapper(io.BytesIO(), "utf-8")
    cleaner = BoxOutput(stream)
    cleaner.write(output)
    cleaner.close()
    stream.seek(0)
    return stream.read()
