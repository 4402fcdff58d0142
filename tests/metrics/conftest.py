from pathlib import Path

import pytest


@pytest.fixture
def write(empty_folder):
    """Writes a file in the current folder, and gives its name."""

    def write_file(name, text):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")
        return name

    return write_file
