"""The work database's tables for signing in."""

import sqlalchemy as sa

from hospflow_core.workspace import work

accounts = sa.Table(
    "accounts",
    work.metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("roles", sa.JSON, nullable=False),
    sa.Column("units", sa.JSON, nullable=False),
    sa.Column("clinics", sa.JSON, nullable=False),
    sa.Column("disabled", sa.Boolean, nullable=False),
    # What it is found by: a token's digest, a CDS client's issuer, or the provider's id for a person.
    sa.Column("identity", sa.Text, index=True),
    # What it is checked against: a password's argon2 hash, a CDS client's public keys,
    # or the name that a renamed person now has at the provider.
    sa.Column("credential", sa.Text),
)

sessions = sa.Table(
    "sessions",
    work.metadata,
    sa.Column("key", sa.Text, primary_key=True),  # the cookie's digest
    sa.Column("account", sa.Text, nullable=False, index=True),
    sa.Column("started_utc", sa.DateTime, nullable=False),
    sa.Column("active_utc", sa.DateTime, nullable=False),
)

used_nonces = sa.Table(
    "used_nonces",
    work.metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("expires_utc", sa.DateTime, nullable=False, index=True),
)

wrong_passwords = sa.Table(
    "wrong_passwords",
    work.metadata,
    sa.Column("guesser", sa.Text, nullable=False, index=True),  # a keyed digest of a name or an address
    sa.Column("missed_utc", sa.DateTime, nullable=False),
    sa.Column("expires_utc", sa.DateTime, nullable=False),
)
