"""One recording under review, with its poses kept in memory."""

from contextlib import AbstractContextManager, nullcontext

from filelock import FileLock

from scrubtrack.results.analysis import Analyzer
from scrubtrack.results.analysis_inputs import AnalysisInputReader
from scrubtrack.results.page_content import index_link, page_content
from scrubtrack.results.result import Result
from scrubtrack.results.typed_files import levels_in_out
from scrubtrack.review_server.files import (
    Scope,
    people_change,
    phase_change,
    room_change,
    usual_scope,
)
from scrubtrack.review_server.history import Change, UndoHistory, latest
from scrubtrack.review_server.pictures import CameraViews
from scrubtrack.store.layout import HIDDEN, WORK
from scrubtrack_operators.analysis.tracks import Tracks
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.review.edits import Edit, PeopleEdit, RoomEdit, Step
from scrubtrack_operators.review.people import require_effect
from scrubtrack_operators.visualization.rendering.obscuring import Exposure
from scrubtrack_operators.visualization.report.content import PageContent, ReviewContent
from scrubtrack_operators.visualization.report.recording import (
    PageParts,
    page_parts,
    recording_page,
)


class Case:
    """Every call reads the typed files anew, so that what others wrote meanwhile counts.

    Attributes:
        views: None where there are no pictures to show.
    """

    def __init__(self, result: Result, exposure: Exposure, history: UndoHistory) -> None:
        self.result, self._exposure, self._history = result, exposure, history
        self._scope = usual_scope(result)
        self._tracks: Tracks | None = None
        self.views, self._picture_notes = None, []
        try:
            self.views = None if exposure == "none" else CameraViews(result, exposure)
        except UserError as error:
            if result.manifest.models:  # nobody expects pictures of keypoints
                self._picture_notes = [f"The pictures can't be shown. {error}"]
        self._analyzer, self.content = self._analyse()

    def page(self) -> str:
        self._refresh()
        return recording_page(self.content, index_link(self.result.name), self._review())

    def edit(self, edit: Edit, scope: Scope) -> tuple[PageParts, str]:
        """Save an edit. Gives the page as it then is, and what was done in words.

        Raises:
            UserError: if it can't be applied. Nothing is changed then.
        """
        done, undone = self._history.done, self._history.undone
        with self._lock():
            if isinstance(edit, Step):
                source, target = (done, undone) if edit.action == "undo" else (undone, done)
                if not source:
                    raise UserError(f"There is nothing to {edit.action}.")
                self._commit(source[-1].reversed(), edit)
                target.append(source.pop().reversed())
                words = f"{edit.action.capitalize()}ne: {target[-1].description}."
            else:
                self._refresh()
                self._commit(change := self._change(edit, scope), edit)
                done.append(change)
                undone.clear()
                file = change.file.path.relative_to(levels_in_out(self.result)[-1].folder.path)
                words = f"{change.description}. Saved in {file}."
        return page_parts(self.content, self._review()), words

    def _change(self, edit: Edit, scope: Scope) -> Change:
        assert not isinstance(edit, Step)
        if isinstance(edit, RoomEdit):
            return room_change(self._analyzer, edit, scope)
        if isinstance(edit, PeopleEdit):
            return people_change(self._analyzer, edit, self.content.finder)
        return phase_change(self._analyzer, edit)

    def _commit(self, change: Change, edit: Edit) -> None:
        with change.on_trial():
            analyzer, content = self._analyse(is_drawn=isinstance(edit, RoomEdit | Step))
            if isinstance(edit, PeopleEdit):
                require_effect(edit, self.content.workflow, content.workflow, content.finder)
            analyzer.update()
        self._analyzer, self.content = analyzer, content

    def _refresh(self) -> None:
        inputs, _ = AnalysisInputReader().read(self.result)
        if inputs.model_dump() != self._analyzer.inputs.model_dump():
            self._analyzer, self.content = self._analyse()

    def _analyse(self, is_drawn: bool = False) -> tuple[Analyzer, PageContent]:
        result = self.result
        inputs, notes = AnalysisInputReader(drawn_on=result if is_drawn else None).read(result)
        analyzer = Analyzer(result, inputs, self._tracks)
        self._tracks = analyzer.tracks
        notes = [*result.caveats, *self._picture_notes, *notes, *analyzer.workflow.notes]
        return analyzer, page_content(analyzer, notes)

    def _review(self) -> ReviewContent:
        room = self.result.name.rpartition("/")[0]
        return ReviewContent(
            result=self.result.identity,
            room=f"every recording in {room or 'OUT'}",
            scope=self._scope,
            exposure=self._exposure if self.views else None,
            visits=self.result.visits,
            undo=latest(self._history.done),
            redo=latest(self._history.undone),
        )

    def _lock(self) -> AbstractContextManager[object]:
        """Against other reviewers' servers on the same OUT."""
        top = levels_in_out(self.result)[-1]
        hidden = top.folder / (WORK if top.is_own else HIDDEN)
        if hidden.is_local and hidden.is_folder():
            return FileLock(hidden.path / "review.lock", mode=0o660)
        return nullcontext()
