"""Puts spaces between the words of scripts that are written without, by ICU's dictionaries.

ICU's binding holds the GIL, so a long text goes to a process that runs this file and nothing else.
"""

import subprocess
import sys
from pathlib import Path

_WORTH_A_PROCESS = 100_000  # characters, which take three times as long as it takes to start


def segmented(text: str, *, beside_others: bool = False) -> str:
    """`beside_others` says that other threads have such work too."""
    import icu4py
    from icu4py.breakers import WordBreaker

    if not beside_others or len(text) < _WORTH_A_PROCESS:
        return " ".join(WordBreaker(text, ""))
    command = [sys.executable, "-I", "-S", __file__, str(Path(icu4py.__file__).parents[1])]
    return subprocess.run(
        command, input=text.encode(), capture_output=True, check=True
    ).stdout.decode()


if __name__ == "__main__":
    sys.path.append(sys.argv[1])
    sys.stdout.buffer.write(segmented(sys.stdin.buffer.read().decode()).encode())
