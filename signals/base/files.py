"""Bounded reads, atomic writes and locks. On the fast path."""

import os
import time

from signals.base import fastjson
from signals.base.fastjson import JsonObject
from signals.base.home import home_path
from signals.base.refusal import Refusal

SMALL_FILE_BYTES = 1024 * 1024
TEMPORARY_PREFIX = ".interverse-tmp."
NOT_SUPPORTED = 22  # EINVAL, from file systems that cannot sync a folder


class UnfitFile(OSError, ValueError):
    """The file's own fault, as damaged content is, and no trouble of the machine's."""


def make_folder(path: str) -> None:
    """Like `os.makedirs`, but every folder that it creates is private."""
    if path and not os.path.isdir(path):
        make_folder(os.path.dirname(path))
        try:
            os.mkdir(path, 0o700)
        except FileExistsError:
            pass


def list_folder(path: str) -> list[str]:
    """The names in a folder, sorted, without hidden ones. A missing folder is empty."""
    try:
        return sorted(name for name in os.listdir(path) if not name.startswith("."))
    except (OSError, ValueError):
        return []


def files_in(folder: str) -> list[str]:
    """The paths in one of the home's folders, sorted."""
    return [home_path(folder, name) for name in list_folder(home_path(folder))]


def remove(path: str) -> None:
    try:
        os.unlink(path)
    except FileNotFoundError:
        pass


def read_bytes(path: str, limit: int = SMALL_FILE_BYTES) -> bytes:
    """Raises UnfitFile for a file over `limit`, and for a pipe or device, which could block for ever."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        status = os.fstat(descriptor)
        if status.st_mode & 0o170000 != 0o100000:
            raise UnfitFile("it is not a regular file")
        if status.st_size > limit:
            raise UnfitFile(f"it is larger than the limit of {limit:,} bytes")
        return os.read(descriptor, status.st_size)
    finally:
        os.close(descriptor)


def read_text(path: str, limit: int = SMALL_FILE_BYTES) -> str:
    """Empty if the file is missing or cannot be read."""
    try:
        return fastjson.decode(read_bytes(path, limit))
    except (OSError, ValueError):
        return ""


def read_object(path: str, limit: int = SMALL_FILE_BYTES) -> JsonObject:
    """The JSON object in a file; empty if the file is missing, damaged or holds something else."""
    try:
        return fastjson.parse_object(read_bytes(path, limit) or b"{}")  # a parse error would cost the import of `json`
    except (OSError, ValueError):
        return {}


def read_settings(path: str) -> JsonObject:
    """The JSON object in a settings file of ours. Only a missing file holds no settings; a damaged one is refused."""
    try:
        return fastjson.parse_object(read_bytes(path))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as error:
        raise Refusal(f"{path} cannot be read: {error}.") from None


def write_atomic(
    path: str, data: bytes, *, mode: int = 0o600, durable: bool = False, prefix: str = TEMPORARY_PREFIX
) -> None:
    """Readers see the old content or the new, never a part. `durable` also survives a power cut."""
    folder = os.path.dirname(path)
    if durable and not os.path.isdir(folder):
        make_folder(folder)
        sync_folder(os.path.dirname(folder))
    make_folder(folder)
    temporary = os.path.join(folder, prefix + os.urandom(8).hex())
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            os.fchmod(file.fileno(), mode)
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(temporary, path)
    except BaseException:
        remove(temporary)
        raise
    if durable:
        sync_folder(folder)


def sync_folder(path: str) -> None:
    """A file's new name is part of its folder, and can be lost in a power cut until that is synced too."""
    descriptor = os.open(path or ".", os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != NOT_SUPPORTED:
            raise
    finally:
        os.close(descriptor)


def write_object(path: str, value: JsonObject, *, durable: bool = False) -> None:
    write_atomic(path, fastjson.dumps(value).encode() + b"\n", durable=durable)


def checksum(text: str) -> str:
    from binascii import crc32

    return f"{crc32(text.encode('utf-8', 'replace')):08x}"


def file_name(key: str) -> str:
    """A readable name for any key that cannot leave its folder. Keys that had to change get a checksum."""
    safe = "".join(c if c.isascii() and (c.isalnum() or c in "-_") else "_" for c in key[-100:])
    return key if key and safe == key else f"{safe}-{checksum(key)}"


class Lock:
    """An exclusive flock on a file or folder, which the system frees if its holder dies.

    `with Lock(path, seconds):` raises TimeoutError if another holder keeps it that long.
    """

    def __init__(self, path: str, timeout: float) -> None:
        self.path, self.timeout, self.descriptor = path, timeout, -1

    def acquire(self) -> bool:
        import fcntl

        make_folder(os.path.dirname(self.path))
        flags = os.O_RDONLY if os.path.exists(self.path) else os.O_RDONLY | os.O_CREAT
        self.descriptor = os.open(self.path, flags, 0o600)
        deadline, pause = time.monotonic() + self.timeout, 0.001
        while True:
            try:
                fcntl.flock(self.descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return True
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    self.release()
                    return False
                time.sleep(pause)
                pause = min(pause * 1.5, 0.02)

    def release(self) -> None:
        if self.descriptor >= 0:
            os.close(self.descriptor)
            self.descriptor = -1

    def __enter__(self) -> None:
        if not self.acquire():
            raise TimeoutError(f"another process has held the lock on {self.path} for {self.timeout:g} seconds")

    def __exit__(self, *_exception: object) -> None:
        self.release()
