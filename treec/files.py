"""Reading, atomic writing, and the files shipped with the package."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from treec.errors import TreecError

PathLike = str | os.PathLike[str]


def asset_folder(name: str) -> Path:
    """`grammars` or `templates`: inside the package when installed, beside it in a checkout."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise TreecError(f"{path}: there is no such file. Check the name and the folder.") from None
    except OSError as error:
        raise TreecError(f"{path}: cannot read it: {error.strerror or error}.") from None


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    target = Path(path)
    if target.is_char_device() or target.is_fifo():
        yield target  # /dev/stdout and pipes are written to, never replaced
        return
    target = target.resolve()
    scratch = target.parent / f".{os.urandom(6).hex()}.{target.name[-100:]}"
    try:
        scratch.touch(exist_ok=False)
        try:
            if target.exists():
                scratch.chmod(target.stat().st_mode & 0o777)
            yield scratch
            with scratch.open("r+b") as written:
                os.fsync(written.fileno())
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except FileNotFoundError:
        raise TreecError(f"{path}: its folder does not exist. Create the folder first.") from None
    except OSError as error:
        raise TreecError(f"{path}: cannot write it: {error.strerror or error}.") from None


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(text.encode())
