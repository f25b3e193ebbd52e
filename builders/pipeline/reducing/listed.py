"""Documents chosen by name: those of a release, and those withdrawn on request."""

from kpcorpus.builders.pipeline.reducing.duplicates import LEAKED_ROW, drop_emptied_documents
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.records import Reason
from kpcorpus.release import Release, read_list


def follow_release(work: Workspace, release: Release) -> None:
    """Take the release's word for which documents and rows stay, and for their splits."""
    folder = work.corpus.resolve(work.corpus.settings.build.release or "")
    work.execute("CREATE TABLE listed (document TEXT, split TEXT)")
    work.insert(
        "listed",
        ((line.document, split) for split in release.splits for line in read_list(folder, split)),
    )
    work.execute("CREATE TABLE leaked (document TEXT, language TEXT)")
    work.insert(
        "leaked",
        ((document, code) for document, codes in release.leaked_rows.items() for code in codes),
    )
    work.execute(
        f"""UPDATE records SET split = listed.split
                FROM listed WHERE records.document = listed.document;
            UPDATE records SET reason = '{Reason.EXCLUDED}', detail = 'the release does not list it'
                WHERE reason IS NULL AND split IS NULL;
            UPDATE candidate_rows SET reason = '{LEAKED_ROW}'
                FROM records JOIN leaked USING (document)
                WHERE candidate_rows.id = records.id
                    AND candidate_rows.language = leaked.language"""
    )
    drop_emptied_documents(work)


def withdraw_excluded(work: Workspace) -> None:
    work.insert("withdrawn", {(name,) for name in work.corpus.settings.build.exclude_documents})
    work.execute(
        f"""UPDATE records SET reason = '{Reason.EXCLUDED}', detail = 'in `exclude_documents`'
            WHERE document IN (FROM withdrawn)"""
    )
