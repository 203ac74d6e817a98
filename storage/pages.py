"""The report that each run leaves in a store on disk, with its checksum in a last line."""

from hashlib import sha256


def page_key(name: str, version: int) -> str:
    return f"reports/{name}-{version}.html"


def seal_page(page: bytes, basis: str) -> bytes:
    """`basis` stands for what the page was drawn from."""
    page += _line("drawn from", basis)
    return page + _checksum(page)


def is_intact(sealed: bytes) -> bool:
    return sealed.endswith(_checksum(_unsealed(sealed)))


def is_drawn_from(sealed: bytes, basis: str) -> bool:
    return _unsealed(sealed).endswith(_line("drawn from", basis)) and is_intact(sealed)


def _unsealed(sealed: bytes) -> bytes:
    return sealed[: -len(_checksum(b""))]


def _checksum(page: bytes) -> bytes:
    return _line("sha256", sha256(page).hexdigest())


def _line(name: str, digest: str) -> bytes:
    return f"<!-- {name} {digest} -->\n".encode()
