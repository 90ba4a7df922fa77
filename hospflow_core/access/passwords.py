"""Local passwords, and slowing whoever guesses at them."""

import math
import unicodedata
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache

import sqlalchemy as sa
from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from filelock import FileLock

from hospflow_core.access import accounts, audit, secret
from hospflow_core.access.accounts import Account, Kind, RefusedError
from hospflow_core.access.tables import wrong_passwords as misses
from hospflow_core.errors import HospFlowError
from hospflow_core.workspace import Workspace, work
from hospflow_core.workspace.wording import counted

SHORTEST, LONGEST = 12, 1024
FREE_GUESSES = {"name": 5, "address": 30}  # many people can share one address
FIRST_WAIT, LONGEST_WAIT = 15, 300  # seconds
FORGOTTEN_AFTER = timedelta(minutes=15)

_hasher = PasswordHasher()


class TooSoonError(RefusedError):
    """There have been too many wrong passwords to try another yet."""


def hashed(password: str, name: str) -> str:
    if not SHORTEST <= len(password) <= LONGEST:
        raise HospFlowError(f"A password needs {SHORTEST} to {LONGEST:,} characters. A few words work well.")
    if len(set(password)) < 4 or accounts.tidy(password) == name:
        raise HospFlowError("That password is too easy to guess. A few words work well.")
    return _hasher.hash(_normal(password))


def replace(workspace: Workspace, account: Account, password: str, by: str) -> None:
    accounts.change(workspace, account.name, by, "new password", credential=hashed(password, account.name))


class Doorkeeper:
    """Checks passwords. After a few wrong ones for a name, or from an address, each doubles a wait.

    They are counted in the work database, so the wait holds in every server process, and over a restart.
    """

    def __init__(self, workspace: Workspace, clock: Callable[[], datetime] = work.utc_now) -> None:
        self._workspace, self._clock = workspace, clock

    def check(self, name: str, password: str, address: str) -> Account:
        # An unknown name is neither stored nor logged: it is often a password, typed in the wrong box.
        name = accounts.tidy(name)
        guessers = {
            kind: secret.derived(self._workspace, f"{kind} {who}")
            for kind, who in (("name", name), ("address", address))
        }
        # Guesses sent at once count one by one.
        with FileLock(self._workspace.root / "sign-in.lock", mode=0o600):
            if (wait := math.ceil(self._wait(guessers))) > 0:
                raise TooSoonError(f"Too many wrong passwords. Try again in {counted(wait, 'second')}.")
            possible = accounts.NAME.fullmatch(name)
            account = accounts.find(self._workspace, Kind.PASSWORD, name=name) if possible else None
            if _matches(account, password) and account and not account.disabled:
                with work.engine(self._workspace).begin() as connection:
                    connection.execute(misses.delete().where(misses.c.guesser == guessers["name"]))
                return account
            self._count_miss(guessers)
        who = account.name if account else audit.UNKNOWN
        audit.log(self._workspace, who, "refused", f"password, from {address}")
        raise RefusedError("That name and password do not match an account in use.")

    def _wait(self, guessers: dict[str, str]) -> float:
        now, waits = self._clock(), [0.0]
        record = sa.select(sa.func.count(), sa.func.max(misses.c.missed_utc))
        with work.engine(self._workspace).begin() as connection:
            connection.execute(misses.delete().where(misses.c.expires_utc <= now))
            for kind, guesser in guessers.items():
                count, last = connection.execute(record.where(misses.c.guesser == guesser)).one()
                if (over := count - FREE_GUESSES[kind]) >= 0:
                    waits.append(min(FIRST_WAIT * 2**over, LONGEST_WAIT) - (now - last).total_seconds())
        return max(waits)

    def _count_miss(self, guessers: dict[str, str]) -> None:
        """A name's misses last until it is left alone; an address's lapse one by one, as typos go on all day."""
        now = self._clock()
        expiry = {"expires_utc": now + FORGOTTEN_AFTER}
        with work.engine(self._workspace).begin() as connection:
            connection.execute(misses.update().where(misses.c.guesser == guessers["name"]).values(expiry))
            rows = [{"guesser": guesser, "missed_utc": now} | expiry for guesser in guessers.values()]
            connection.execute(misses.insert(), rows)


def _matches(account: Account | None, password: str) -> bool:
    """It takes as long with no account, so that the time does not tell which names exist."""
    try:
        return _hasher.verify((account and account.credential) or _decoy(), _normal(password))
    except VerificationError:
        return False


@cache
def _decoy() -> str:
    return _hasher.hash("")


def _normal(password: str) -> str:
    return unicodedata.normalize("NFKC", password)
