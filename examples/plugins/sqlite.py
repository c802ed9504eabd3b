#!/usr/bin/env python3
"""A plugin that speaks the protocol itself, with nothing but the standard library."""

import contextlib
import json
import os
import pathlib
import sqlite3
import sys

KIND = {
    "name": "sqlite_setting",
    "doc": "A row in the table settings of an SQLite database.\n\n"
    "Its inventory takes a database, or a folder of .db files.",
    "example": 'sqlite_setting "theme" { database = "/var/lib/app/app.db", value = "dark" }',
    "identity": {"name": "key", "doc": "The row's key."},
    "fields": [
        {"name": "database", "required": True, "path": True, "claims": ["edits content"], "doc": "The database."},
        {"name": "value", "default": "", "doc": "The row's value."},
        {"name": "state", "enum": ["present", "absent"], "default": "present", "doc": "Whether the row exists."},
    ],
    "undo": True,
    "inventory": True,
}


def rows(database):
    """Reads the table without creating anything, as a check must."""
    if not os.path.exists(database):
        return {}
    with contextlib.closing(sqlite3.connect(pathlib.Path(database).as_uri() + "?mode=ro", uri=True)) as db:
        if not db.execute("select 1 from sqlite_master where name = 'settings'").fetchone():
            return {}
        return dict(db.execute("select key, cast(value as text) from settings"))


def schema(_):
    return {"protocol": 1, "kinds": [KIND]}


def watch(request):
    """The database itself is watched because it is claimed."""
    return {"watch": [{"path": request["fields"]["database"] + "-wal"}]}


def check(request):
    fields = request["fields"]
    value = rows(fields["database"]).get(request["name"])
    state = "absent" if value is None else "present"
    if state != fields["state"]:
        return {"changes": [{"field": "state", "from": state, "to": fields["state"]}]}
    if state == "present" and value != fields["value"]:
        return {"changes": [{"field": "value", "from": value, "to": fields["value"]}]}
    return {}


def apply(request):
    fields = request["fields"]
    with contextlib.closing(sqlite3.connect(fields["database"])) as db, db:
        db.execute("create table if not exists settings (key text primary key, value text not null)")
        db.execute("delete from settings where key = ?", [request["name"]])
        if fields["state"] == "present":
            db.execute("insert into settings values (?, ?)", [request["name"], fields["value"]])
    return {}


def capture(request):
    database = request["fields"]["database"]
    value = rows(database).get(request["name"])
    return {"fields": {"database": database, **({"state": "absent"} if value is None else {"value": value})}}


def inventory(request):
    if "within" not in request:
        return {"error": "say where to look, with --within"}
    within = pathlib.Path(request["within"])
    databases = sorted(within.glob("*.db")) if within.is_dir() else [within]
    return {"resources": [
        {"name": key, "fields": {"database": str(database), "value": value}}
        for database in databases for key, value in rows(database).items()
    ]}


OPERATIONS = {f.__name__: f for f in (schema, watch, check, apply, capture, inventory)}

for line in sys.stdin.buffer:
    request = json.loads(line)
    try:
        answer = OPERATIONS[request["op"]](request)
    except (sqlite3.Error, OSError, ValueError) as error:
        answer = {"error": str(error)}
    print(json.dumps({"id": request["id"], **answer}), flush=True)
