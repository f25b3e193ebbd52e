"""A repository of the stand-in Hub: one branch of commits, and tags."""

import hashlib
import uuid
from dataclasses import dataclass
from pathlib import PurePosixPath


@dataclass(frozen=True)
class Commit:
    sha: str
    summary: str
    description: str
    files: dict


class Repository:
    def __init__(self, private=False):
        self.private = private
        self.gated = False
        self.commits = []
        self.tags = {}
        self.commit("initial commit", "", {".gitattributes": b"*.parquet filter=lfs\n"})

    def commit(self, summary, description, files):
        sha = hashlib.sha1(uuid.uuid4().bytes).hexdigest()
        self.commits.append(Commit(sha, summary, description, files))
        return sha

    def at(self, revision="main"):
        sha = self.commits[-1].sha if revision == "main" else self.tags.get(revision, revision)
        return next((commit for commit in self.commits if commit.sha == sha), None)

    def files(self, revision="main"):
        return self.at(revision).files


def is_large(path):
    return path.endswith((".parquet", ".safetensors", ".bin", ".pt"))


def checksum(path, content):
    """The SHA-256 of a file in LFS, and Git's own id of any other."""
    return hashlib.sha256(content).hexdigest() if is_large(path) else _blob_id(content)


def entries(files):
    """Every file and folder, as the Hub lists them."""
    folders = {str(parent) for path in files for parent in PurePosixPath(path).parents} - {"."}
    listed = {path: {"type": "directory", "path": path, "oid": "0" * 40} for path in folders}
    for path, content in files.items():
        entry = {"type": "file", "path": path, "size": len(content), "oid": _blob_id(content)}
        if is_large(path):
            sha256 = checksum(path, content)
            entry["oid"] = _blob_id(f"oid sha256:{sha256}".encode())  # that of the pointer
            entry["lfs"] = {"oid": sha256, "size": len(content), "pointerSize": 130}
        listed[path] = entry
    return dict(sorted(listed.items()))


def _blob_id(content):
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()
