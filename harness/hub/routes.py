"""The part of the Hub's HTTP interface that `huggingface_hub` and `datasets` use."""

import base64
import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler
from pathlib import PurePosixPath
from urllib.parse import parse_qs, unquote, urlsplit

import yaml

from harness.hub.repository import Repository, checksum, entries, is_large

_NAME = r"(?P<name>[^/]+/[^/]+)"
_API = rf"/api/(?P<kind>dataset|model)s/{_NAME}"
_WEB = rf"(?:/(?P<kind>dataset)s)?/{_NAME}"
_REVISION = r"(?P<revision>[^/]+)"
ROUTES = {
    "create": r"POST /api/repos/create",
    "validate": r"POST /api/validate-yaml",
    "info": rf"GET {_API}(?:/revision/{_REVISION})?",
    "refs": rf"GET {_API}/refs",
    "tree": rf"GET {_API}/tree/{_REVISION}(?:/(?P<path>.*))?",
    "paths_info": rf"POST {_API}/paths-info/{_REVISION}",
    "preupload": rf"POST {_API}/preupload/{_REVISION}",
    "commit": rf"POST {_API}/commit/{_REVISION}",
    "tag": rf"POST {_API}/tag/{_REVISION}",
    "lfs_batch": rf"POST {_WEB}\.git/info/lfs/objects/batch",
    "lfs_upload": r"PUT /lfs/(?P<path>\w+)",
    "resolve": rf"(?:GET|HEAD) {_WEB}/resolve/{_REVISION}/(?P<path>.+)",
}
_WRITING = {"create", "preupload", "commit", "tag", "lfs_batch"}
_LICENSES = {"apache-2.0", "cc-by-4.0", "cc-by-nc-4.0", "cc-by-sa-4.0", "cc0-1.0", "mit", "other"}


class RefusalError(Exception):
    def __init__(self, status, message, code=None, **more):
        headers = {"X-Error-Message": message} | ({"X-Error-Code": code} if code else {})
        self.reply = status, json.dumps({"error": message, **more}).encode(), headers


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            status, body, headers = self._answer()
        except RefusalError as refusal:
            status, body, headers = refusal.reply
        if status is None:
            self.server.closing.wait()
            return
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json"} | headers).items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_HEAD = do_POST = do_PUT = do_GET  # noqa: N815

    def log_message(self, *_):
        pass

    def _answer(self):
        request = f"{self.command} {urlsplit(self.path).path}"
        for route, pattern in ROUTES.items():
            if match := re.fullmatch(pattern, request):
                parts = {key: unquote(value) for key, value in match.groupdict().items() if value}
                return self._follow(route, **parts)
        raise RefusalError(404, f"The stand-in has no route for {request}")

    def _follow(self, route, kind="model", name=None, revision="main", path=""):
        hub = self.server
        hub.requests.append((route, self.path, self.body))
        fault = hub.faults[route].pop(0) if hub.faults.get(route) else None
        if isinstance(fault, int):
            raise RefusalError(fault, self.responses[fault][0])
        if callable(fault):
            fault()
        signed_in = self.headers.get("Authorization") == f"Bearer {hub.token}"
        if route in _WRITING and not signed_in:
            raise RefusalError(401, "Invalid credentials in Authorization header")
        self.kind, self.name, self.repo = kind, name, hub.repos.get((kind, name))
        if name and (not self.repo or (self.repo.private and not signed_in)):
            raise RefusalError(404 if signed_in else 401, "Repository not found", "RepoNotFound")
        self.state = self.repo and self.repo.at(revision)
        if name and not self.state:
            raise RefusalError(404, f"Invalid rev id: {revision}", "RevisionNotFound")
        reply = getattr(self, route)(path)
        if fault == "silence":
            return None, b"", {}
        return reply if isinstance(reply, tuple) else (200, json.dumps(reply).encode(), {})

    def create(self, _):
        asked = json.loads(self.body)
        kind, name = asked.get("type", "model"), f"{asked['organization']}/{asked['name']}"
        url = self._address(kind, name)
        if (kind, name) in self.server.repos:
            raise RefusalError(409, "You already created this repo", url=url)
        self.server.repos[kind, name] = Repository(asked.get("visibility") == "private")
        return {"url": url}

    def validate(self, _):
        header = re.match(r"---\n(.*?)\n---\n", json.loads(self.body)["content"], re.DOTALL)
        if header and yaml.safe_load(header[1]).get("license", "other") not in _LICENSES:
            errors = [{"message": f'"license" must be one of {sorted(_LICENSES)}'}]
            raise RefusalError(400, "Invalid metadata", errors=errors)
        return {"errors": [], "warnings": []}

    def info(self, _):
        siblings = [{"rfilename": path} for path in self.state.files]
        about = {"id": self.name, "sha": self.state.sha, "private": self.repo.private}
        return about | {"gated": self.repo.gated and "auto", "siblings": siblings}

    def refs(self, _):
        def ref(folder, name):
            sha = self.repo.at(name).sha
            return {"name": name, "ref": f"refs/{folder}/{name}", "targetCommit": sha}

        tags = [ref("tags", tag) for tag in self.repo.tags]
        return {"branches": [ref("heads", "main")], "converts": [], "tags": tags}

    def tree(self, folder):
        listed = entries(self.state.files)
        if folder and listed.get(folder, {}).get("type") != "directory":
            raise RefusalError(404, f"{folder} does not exist", "EntryNotFound")
        depth = None if "recursive=true" in self.path.lower() else 1
        return [
            entry
            for path, entry in listed.items()
            if PurePosixPath(folder) in PurePosixPath(path).parents[:depth]
        ]

    def paths_info(self, _):
        listed = entries(self.state.files)
        return [listed[path] for path in parse_qs(self.body.decode())["paths"] if path in listed]

    def preupload(self, _):
        def plan(path):
            mode = "lfs" if is_large(path) else "regular"
            known = checksum(path, self.state.files[path]) if path in self.state.files else None
            return {"path": path, "uploadMode": mode, "shouldIgnore": False, "oid": known}

        return {"files": [plan(file["path"]) for file in json.loads(self.body)["files"]]}

    def lfs_batch(self, _):
        objects = json.loads(self.body)["objects"]
        for one in objects:
            if one["oid"] not in self.server.large_files:
                one["actions"] = {"upload": {"href": f"{self.server.url}/lfs/{one['oid']}"}}
        return {"transfer": "basic", "objects": objects}

    def lfs_upload(self, sha256):
        if hashlib.sha256(self.body).hexdigest() != sha256:
            raise RefusalError(400, "The content does not match its checksum")
        self.server.large_files[sha256] = self.body
        return {}

    def commit(self, _):
        first, *operations = map(json.loads, self.body.splitlines())
        header, files = first["value"], dict(self.state.files)
        if header.get("parentCommit", self.state.sha) != self.state.sha:
            raise RefusalError(412, "A commit has happened since. Please refresh and try again.")
        for operation in operations:
            key, value = operation["key"], operation["value"]
            if key == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif key == "lfsFile":
                files[value["path"]] = self.server.large_files[value["oid"]]
            elif files.pop(value["path"], None) is None:
                raise RefusalError(404, "A file with this name doesn't exist", "EntryNotFound")
        sha = self.repo.commit(header["summary"], header["description"], files)
        url = f"{self._address(self.kind, self.name)}/commit/{sha}"
        return {"commitOid": sha, "commitUrl": url}

    def tag(self, _):
        tag = json.loads(self.body)["tag"]
        if tag in self.repo.tags:
            raise RefusalError(409, "Tag reference exists already")
        self.repo.tags[tag] = self.state.sha
        return {}

    def resolve(self, path):
        if path not in self.state.files:
            raise RefusalError(404, "Entry not found", "EntryNotFound")
        content = self.state.files[path]
        headers = {
            "Content-Type": "application/octet-stream",
            "ETag": f'"{checksum(path, content)}"',
            "X-Repo-Commit": self.state.sha,
        }
        if wanted := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "")):
            start = int(wanted[1])
            part = content[start : int(wanted[2] or len(content)) + 1]
            span = f"bytes {start}-{start + len(part) - 1}/{len(content)}"
            return 206, part, headers | {"Content-Range": span}
        return 200, content, headers

    def _address(self, kind, name):
        return f"{self.server.url}/{'datasets/' if kind == 'dataset' else ''}{name}"
