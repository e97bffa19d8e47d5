"""Unity Catalog's owners and grants, behind a session that knows only the privilege probes' statements."""

import re
import shlex
from types import SimpleNamespace


class Unity:
    def __init__(self):
        self.owners = {}  # By the dotted name of each object that exists.
        self.grants = set()  # (principal, right, name)
        self.groups = set()  # Everybody is in these.
        self.statements = []
        self.on_statement = lambda statement: None

    def apply(self, line):
        """A line that the doctor has printed."""
        if line.startswith("databricks secrets put-acl "):
            scope, principal, right = shlex.split(line)[3:]
            self.grants.add((principal, right, scope))
            return
        rights, name, principal = re.fullmatch(r"GRANT (.+) ON \w+ (\S+) TO (\S+?);?", line.replace("`", "")).groups()
        self.grants |= {(principal, right, name) for right in rights.split(", ")}

    def held(self, who, name):
        return {
            right
            for principal, right, on in self.grants
            if principal in (who, *self.groups) and f"{name}.".startswith(f"{on}.")
        }

    def has(self, who, right, name):
        return self.owners.get(name) in (who, *self.groups) or bool({right, "ALL_PRIVILEGES"} & self.held(who, name))

    def require(self, who, right, name):
        if not self.has(who, right, name):
            raise PermissionError(f"PERMISSION_DENIED: User does not have {right} on '{name}'.")

    def session(self, who, broken):
        state = SimpleNamespace(who=who, broken=broken, catalog=None)

        def sql(statement):
            self.statements.append(statement)
            self.on_statement(statement)
            rows = self._rows(state, statement) or []
            return SimpleNamespace(collect=lambda: rows)

        def exists(name):
            return name.replace("`", "") in self.owners

        return SimpleNamespace(sql=sql, catalog=SimpleNamespace(databaseExists=exists, tableExists=exists))

    def _rows(self, state, statement):
        who, literals = state.who, re.findall("'(.*?)'", statement)
        match statement.replace("`", "").split():
            case ["PROBE", key] if key in state.broken:
                raise RuntimeError("[UNSUPPORTED_FEATURE] Not on this runtime.\nJVM stacktrace:")
            case ["PROBE", _]:
                pass
            case ["USE", "CATALOG", name]:
                self.require(who, "USE CATALOG", name)
                state.catalog = name
            case ["USE", "SCHEMA", name]:
                self.require(who, "USE SCHEMA", f"{state.catalog}.{name}")
            case ["CREATE", "SCHEMA", *_, name]:
                self.require(who, "CREATE SCHEMA", name.partition(".")[0])
                self.owners[name] = who
            case ["DROP", "SCHEMA", name, "CASCADE"]:
                del self.owners[name]
            case ["GRANT", *_]:
                self.apply(statement)
            case ["SELECT", "*", "FROM", name, "LIMIT", "0"]:
                self.require(who, "SELECT", name)
            case ["SELECT", "current_user()"]:
                return [(who,)]
            case ["SELECT", call] if call.startswith("is_account_group_member("):
                return [(literals[0] in self.groups,)]
            case ["SELECT", _, "FROM", view, "WHERE", *_] if ".information_schema." in view:
                owner = self.owners.get(".".join([view.partition(".")[0], *literals]))
                return [(owner,)] if owner else []
            case ["SHOW", "GRANTS", principal, "ON", kind, name]:
                return [(principal, right, kind, name) for right in self.held(principal, name)]
            case _:
                raise SyntaxError(statement)
        return None
