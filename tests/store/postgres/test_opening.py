"""Opening a PostgreSQL store, and each way in which that is refused."""

import logging
import traceback

import pytest

from acp_adapter.store import open_store
from acp_adapter.store.errors import StoreError
from tests.store.logs import chunks, new_log, said, seqs, whole
from tests.support.postgres import execute

SECRET = "s3cr3t"


def refusal(location):
    with pytest.raises(StoreError) as caught:
        open_store(location)
    assert "\n" not in caught.value.message
    return caught.value


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://acp:{secret}@{server}/acp",
        "postgresql://acp:{secret}@{secret}@{server}/acp",
        "postgresql://acp:{secret}/{secret}@{server}/acp",
        "postgresql://acp:{secret}?{secret}@{server}/acp",
        "postgresql://acp:{secret}#{secret}@{server}/acp",
        "postgresql://acp:{secret}%zz@{server}/acp",
        "postgresql://acp:{secret}%ff@{server}/acp",
        "postgresql://acp:{secret}%00@{server}/acp",
        "postgresql://acp:{secret}\udcff@{server}/acp",
        "postgresql://acp:{secret} {secret}@{server}/acp",
        "postgresql://acp:{secret}@[::1/acp",
        "postgresql://acp:{secret}@127.0.0.1:{secret}/acp",
        "postgresql://acp:{secret}/acp",
        "postgresql://acp;{secret}@{server}/acp",
        "postgresql://acp%3A{secret}:x@{server}/acp",
        "postgresql://acp@{server}/acp?password={secret}",
        "postgresql://acp@{server}/acp?password={secret}&{secret}",
        "postgresql://acp@{server}/acp?pasword={secret}",
        "postgresql://{server}?password={secret}@{secret}",
        "postgresql://acp:{right}@{server}/acp&password={secret}",
        "postgresql://acp@{server}/acp?sslmode={secret}",
        "postgresql://acp@{server}/acp?connect_timeout={secret}",
        "postgresql:/acp:{secret}@{server}/acp",
        "postgresql//acp:{secret}@{server}/acp",
        "postgresql+psycopg://acp:{secret}@{server}/acp",
        " postgresql://acp:{secret}@{server}/acp",
        "acp:{secret}@{server}/acp",
        "host=127.0.0.1 password={secret}",
    ],
)
def test_password_is_not_shown_however_wrong_the_url(url, cluster, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO)
    server = f"127.0.0.1:{cluster.port}"
    error = refusal(url.format(secret=SECRET, right=cluster.password, server=server))
    assert SECRET not in "".join(traceback.format_exception(error)) + caplog.text
    assert list(tmp_path.iterdir()) == []


def test_refusal_names_its_cause(cluster, tmp_path):
    url = cluster.url()
    causes = {
        url.replace(cluster.password, SECRET): "refused the user or password",
        url.replace(f":{cluster.password}", ""): "wants a password",
        cluster.url("absent"): "no such database",
        f"postgresql:///acp?host={tmp_path}": "nothing listens there",
        f"{url}?sslmode=require": "TLS",
        f"{url}?sslmode=perhaps": "wrong value",
        f"{url}?tcp_user_timeout=soon": "wrong value",
        f"{url}?colour=blue": "malformed",
        f"{url}?options=-csearch_path%3Dabsent": "Create the schema",
    }
    for location, cause in causes.items():
        assert cause in refusal(location).message


def test_password_may_come_from_the_environment(cluster, opened, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", cluster.password)
    url = cluster.fresh_url().replace(f":{cluster.password}", "")
    assert opened(url.replace("postgresql:", "postgres:")).listed(1) == []


def test_time_limit_may_come_from_the_environment(cluster, monkeypatch):
    url = cluster.fresh_url()
    monkeypatch.setenv("PGCONNECT_TIMEOUT", "soon")
    assert "wrong value" in refusal(url).message


def test_newer_format_is_refused_untouched(cluster, opened):
    url = cluster.fresh_url()
    opened(url)
    execute(url, "UPDATE acp_adapter_format SET version = 99")
    assert "format 99" in refusal(url).message
    assert execute(url, "TABLE acp_adapter_format") == [(99,)]


def test_another_programs_tables_are_left_alone(cluster):
    url = cluster.fresh_url()
    execute(url, "CREATE TABLE events (party text)")
    assert "schema of its own" in refusal(url).message
    tables = execute(url, "SELECT tablename FROM pg_tables WHERE schemaname = current_schema")
    assert tables == [("events",)]


def test_database_that_cannot_hold_all_text_is_refused(cluster):
    cluster.administer("CREATE DATABASE latin OWNER acp ENCODING 'LATIN1' TEMPLATE template0")
    assert "UTF-8" in refusal(cluster.url("latin")).message


def test_stores_of_one_database_share_nothing(cluster, opened):
    one, other = opened(cluster.fresh_url()), opened(cluster.fresh_url())
    key = new_log(one)
    assert other.info("s") is None
    assert new_log(other) == key
    with one.transaction(key):
        assert other.try_append(key, chunks(0, 1))
    assert one.lease("turn").held
    assert other.lease("turn").held


def test_read_only_connection_reads_and_says_why_it_cannot_write(cluster, opened):
    url = cluster.fresh_url()
    key = new_log(opened(url), [said(0, "hello")])
    reader = opened(url.replace("options=", "options=-cdefault_transaction_read_only%3Don%20"))
    with pytest.raises(StoreError, match="read-only"):
        reader.try_append(key, chunks(1, 1))
    assert seqs(whole(reader, key)) == [0]


def test_events_without_a_session_are_damage(cluster, opened):
    url = cluster.fresh_url()
    store = opened(url)
    new_log(store, [chunks(0, 1)])
    execute(url, "ALTER TABLE loose_rows DROP CONSTRAINT events_session_fkey; DELETE FROM sessions")
    assert store.damage() == ["loose_rows has rows that belong to no session"]
