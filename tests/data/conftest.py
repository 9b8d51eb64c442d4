import pytest

from svmlab.data.files import read_dataset


@pytest.fixture
def read(tmp_path):
    """Reads text or bytes as a data file, with an optional test file."""

    def read(content, test=None, **keys):
        for name, text in {"train": content, "test": test or ""}.items():
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_dataset(tmp_path / "train", test=test and tmp_path / "test", **keys)

    return read
