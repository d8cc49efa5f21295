"""A cohort's claim, challenged by one rival after another."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from agesift._level import LEVEL
from agesift._wording import joined
from agesift.cohort._cohort import Cohort
from agesift.cohort._requirements import DETERMINED
from agesift.parallel._chunks import Progress
from agesift.stats._arrays import Floats, Indices
from agesift.waves import _tuning as tuning
from agesift.waves._assessment import Assessment
from agesift.waves._claim import Claim
from agesift.waves._crests import Crest
from agesift.waves._model import Model, zooms
from agesift.waves.rivals._catalogue import RIVALS, Kind
from agesift.waves.rivals._challenge import Challenge
from agesift.waves.rivals._questioned import Questioned

COLUMNS = ["rival", "applies", "verdict", "p_age", "p_nonlinear", "note"]
FIRST_BY_VALUES = next(name for name, rival in RIVALS.items() if rival.kind == Kind.SHAPE_BY_VALUES)
BEFORE = {"change": "Changing", "linear": "Changing", "nonlinear": "Curved", "waves": "Cresting"}
AFTER = {"no-change": "flat", "linear": "straight", "nonlinear": "without a crest"}
CONFOUNDED = (
    "If each age has several batches or cages, name their column as the related one. Otherwise only a study that "
    "mixes the ages across them can settle it."
)


@dataclass(frozen=True)
class Step:
    """`own` is the claim under this rival, if it applies; `before` and `after` are what had survived so far."""

    rival: str
    note: str
    own: Claim | None
    before: Claim
    after: Claim
    # The earlier rivals, if they raised the p-value by a larger factor than this one did.
    helpers: tuple[str, ...] = ()

    @property
    def weakens(self) -> bool:
        return self.after.verdict != self.before.verdict or len(self.after.crests) < len(self.before.crests)

    @property
    def sentence(self) -> str:
        rival = RIVALS[self.rival]
        if self.after.confounded:
            return f"{self.note} {CONFOUNDED}"
        after = "with fewer crests" if self.after.crests else AFTER[self.after.verdict]
        already = f" Most of the evidence had already gone to {joined(self.helpers)}." if self.helpers else ""
        headline = f"{BEFORE[self.before.verdict]} as given, but {after} {rival.condition}."
        advice = rival.advice
        if rival.kind == Kind.SHAPE_BY_VALUES and self.after.p_nonlinear <= LEVEL:
            advice = "The curve stands; claim only the crests that are left."
        return f"{headline} {self.note}{already} {advice}"


class Ladder:
    """Each rival widens the null that the last one left, so that nuisances which come together are met together.

    A claim's p-value is the largest of theirs (15). Unless it `sharpens`, crests stay as the widest kernel shows them.
    """

    def __init__(self, cohort: Cohort, given: Assessment, rivals: Collection[str], *, sharpens: bool = True) -> None:
        self._cohort, self.given = cohort, given
        self._frames: dict[str, Assessment] = {}
        # The rivals that had no claim left to explain, and the frames of those that were tried later all the same.
        self._spared: list[str] = []
        self._late: dict[str, Assessment] = {}
        # The frames that nothing builds on.
        self._aside: list[Assessment] = []
        self.questioned = Questioned.none_of(given)
        self.as_given = self.claim = Claim(given.p_age, given.p_nonlinear, given.first_crests)
        self.steps: list[Step] = []
        for name in RIVALS:
            # Only the crests that will be reported are worth a search of all bandwidths.
            if sharpens and name == FIRST_BY_VALUES and self.claim.crests and self.shown.sharpest is not self.shown:
                self.claim = replace(self.claim, crests=tuple(self.shown.crests))
            before = self.claim
            note, own = self._climb(name) if name in rivals else ("Not asked for.", None)
            self.steps.append(Step(name, note, own, before, self.claim, self._helpers(before)))

    def _helpers(self, before: Claim) -> tuple[str, ...]:
        question = "p_age" if self.claim.p_age > LEVEL else "p_nonlinear"
        given, earlier, now = (getattr(claim, question) for claim in (self.as_given, before, self.claim))
        if not (now > LEVEL and earlier**2 > given * now):
            return ()
        return tuple(
            repr(step.rival) for step in self.steps if getattr(step.after, question) > getattr(step.before, question)
        )

    def frames(self, up_to: Kind = Kind.SHAPE_BY_VALUES, *, leaving_out: str = "") -> list[Assessment]:
        """The study as given, and under each rival that applied."""
        kept = [frame for name, frame in self._frames.items() if RIVALS[name].kind <= up_to and name != leaving_out]
        return [self.given, *kept]

    def thorough_frames(self, up_to: Kind = Kind.SHAPE_BY_VALUES) -> list[Assessment]:
        """Those of all rivals that apply, even if the verdict did not need them: other claims do.

        The further frames answer no question of their own.
        """
        while self._spared and RIVALS[self._spared[0]].kind <= up_to and not self.claim.confounded:
            name = self._spared.pop(0)
            challenge = RIVALS[name].challenge(self._cohort, [*self.frames(), *self._late.values()][-1])
            if challenge.study and not challenge.stands_aside and challenge.age_share <= DETERMINED:
                self._late[name] = Assessment(challenge.study, self.given.runner.jobs, self._progress(name), asked=())
        return [*self.frames(up_to), *(frame for name, frame in self._late.items() if RIVALS[name].kind <= up_to)]

    @property
    def value_frames(self) -> list[Assessment]:
        """Those of the rivals that change the values."""
        return self.frames()[len(self.frames(Kind.SHAPE_BY_DESIGN)) :]

    @property
    def adjusted(self) -> Assessment:
        """All samples, adjusted for whatever could fake any change."""
        return self.frames(Kind.ANY_CHANGE)[-1]

    @property
    def shown(self) -> Assessment:
        """The widest null on the given scale, whose curves and crests are reported.

        Lines for many narrow batches can leave next to nothing of the slopes. Without a crest, they are then left out.
        """
        widest, adjusted = self.frames(Kind.SHAPE_BY_DESIGN)[-1], self.adjusted
        noise = [np.square(frame.rates[0].operator).sum(axis=1).min(initial=np.inf) for frame in (widest, adjusted)]
        return adjusted if noise[0] > tuning.MOST_INFLATION * noise[1] and not self.claim.crests else widest

    @property
    def cresting(self) -> Assessment:
        """The shown frame, under the kernel that its crests were found with."""
        return self.shown.sharpest if self.claim.crests else self.shown

    @property
    def least_zoom(self) -> int:
        """That of the widest kernel that shows all the crests. A narrower one costs much more for each feature."""
        wanted, found = (
            len(self.claim.crests),
            zip(zooms(self.shown.model), self.shown.crests_by_bandwidth(), strict=False),
        )
        return next((zoom for zoom, crests in found if len(crests) >= wanted), 1)

    def p_features(self, question: str, up_to: Kind = Kind.SHAPE_BY_VALUES) -> Floats:
        """A feature that a rival leaves untestable has 1."""
        given, *others = (frame.features[question] for frame in self.frames(up_to))
        if question == "age":
            others.append(self.questioned.p_features)
        largest: Floats = np.max([given, *np.nan_to_num(others, nan=1.0)], axis=0)
        return largest

    def among(self, features: Indices) -> Claim:
        """What these features alone support, under the same rivals."""
        given = self.given.among(features)
        claim = Claim(given.p_age, given.p_nonlinear, given.first_crests)
        for frame in [*self._frames.values(), *self._aside]:
            claim = claim.beside(_supported(claim, frame.among(features), finds_crests=False))
        return claim

    def _progress(self, name: str) -> Progress | None:
        progress = self.given.runner.progress
        return progress and (lambda stage, done, total: progress(f"Rival '{name}': {stage.lower()}", done, total))

    def _frame(self, name: str, challenge: Challenge) -> Assessment:
        assert challenge.study is not None
        kind, model = RIVALS[name].kind, Model(challenge.study)
        model.share_gaps(self.given.model)
        wanted = {
            "age": kind == Kind.ANY_CHANGE,
            "nonlinear": challenge.doubts_shape,
            # Rates on another scale are never shown, and serve only to confirm crests.
            "rates": bool(self.claim.crests) or (challenge.doubts_shape and kind != Kind.SHAPE_BY_VALUES),
        }
        asked = [question for question, is_wanted in wanted.items() if is_wanted]
        return Assessment(challenge.study, self.given.runner.jobs, self._progress(name), asked=asked, model=model)

    def _climb(self, name: str) -> tuple[str, Claim | None]:
        rival, claim = RIVALS[name], self.claim
        at_stake = (claim.p_age if rival.kind == Kind.ANY_CHANGE else claim.p_nonlinear) <= LEVEL
        # A design that cannot tell a column from age is worth knowing of, even without a claim.
        if claim.confounded or not (at_stake or name == "technical"):
            self._spared.append(name)
            return "No claim is left for it to explain.", None
        challenge = rival.challenge(self._cohort, self.frames()[-1])
        confounded = Claim(1.0, float(np.maximum(claim.p_nonlinear, 1.0)), confounded=True)
        if challenge.age_share > DETERMINED:
            self.claim = confounded
            return challenge.note, confounded
        if challenge.study is None:
            return challenge.note, None
        if not at_stake:
            self._spared.append(name)
            return "No claim is left for it to explain.", None

        frame = self._frame(name, challenge)
        if challenge.stands_aside:
            self._aside.append(frame)
        else:
            self._frames[name] = frame
        found = _supported(claim, frame, finds_crests=rival.kind != Kind.SHAPE_BY_VALUES and not challenge.stands_aside)
        own = replace(claim, p_age=0.0, p_nonlinear=0 * claim.p_nonlinear).beside(found)
        self.claim = claim.beside(found)
        if challenge.questioned is not None:
            self.questioned = Questioned(challenge.questioned, frame, own.p_age)
        if challenge.age_share >= tuning.NEARLY_AGE and self.claim.p_age > LEVEL:
            self.claim = own = confounded
        return challenge.note, own

    @property
    def weakened(self) -> list[str]:
        """For each rival that took a claim away: which, and what to do."""
        return [step.sentence for step in self.steps if step.weakens]

    def table(self) -> pd.DataFrame:
        rows = [
            (step.rival, True, step.own.verdict, step.own.p_age, step.own.p_nonlinear, step.note)
            if step.own
            else (step.rival, False, "", np.nan, np.nan, step.note)
            for step in self.steps
        ]
        return pd.DataFrame(rows, columns=COLUMNS)


def _supported(claim: Claim, frame: Assessment, *, finds_crests: bool) -> Claim:
    """What a frame makes of a claim, which stands on any question that the frame was not asked.

    Unless it `finds_crests` of its own, it only confirms the claim's.
    """
    p_age = frame.p_age if "age" in frame.asked else claim.p_age
    if "nonlinear" not in frame.asked:
        return replace(claim, p_age=p_age)
    crests = frame.first_crests if finds_crests and claim.crests else _confirmed(claim.crests, frame)
    return Claim(p_age, frame.p_nonlinear, crests)


def _confirmed(crests: Collection[Crest], frame: Assessment) -> tuple[Crest, ...]:
    """Those near one of the frame's, with the larger p-value of the two. Another scale moves a crest a little."""
    kept: dict[Crest, Crest] = {}
    by_bandwidth, reach = frame.crests_by_bandwidth(), frame.model.kernel.bandwidth
    while len(kept) < len(crests) and (others := next(by_bandwidth, None)) is not None:
        for crest in crests:
            near = [
                other.p
                for other in others
                if max(other.age_low - crest.age_high, crest.age_low - other.age_high) <= reach
            ]
            if near:
                kept.setdefault(crest, replace(crest, p=max(crest.p, min(near))))
    return tuple(kept[crest] for crest in crests if crest in kept)
