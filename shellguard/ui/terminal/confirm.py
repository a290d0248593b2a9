"""A question on one line, outside the card."""

import sys
import termios


def on_terminal() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stdout.isatty()


def agrees(question: str) -> bool:
    termios.tcflush(sys.stdin, termios.TCIFLUSH)  # a "y" that was pasted or typed ahead is no answer
    print(f"{question} [y/N] ", end="", flush=True)
    answer = sys.stdin.buffer.readline()
    if not answer.endswith(b"\n"):
        print()
    return answer.strip().lower() in (b"y", b"yes")
