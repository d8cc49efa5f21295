"""The section of the `find_waves` report on single features."""

from agesift._level import LEVEL
from agesift._wording import counted
from agesift.report import _waves_figures as figures
from agesift.report._frame import ROWS_SHOWN, Listing, Picture, Section, format_q
from agesift.waves._result import WavesResult


def discoveries(result: WavesResult, column: str) -> int:
    return int((result.features[column] <= LEVEL).sum())


def _opening(result: WavesResult) -> str:
    changing, trending, curved = (discoveries(result, f"q_{claim}") for claim in ("age", "trend", "nonlinear"))
    counts = f"{changing:,} of {counted(result.n_features, 'feature')} change with age"
    if result.features["p_nonlinear"].notna().any():
        counts += f", {curved:,} of them nonlinearly; the narrower test of a steady trend finds {trending:,}"
    if result.n_nonlinear_as_given > curved:
        counts += f". Before the rivals, {result.n_nonlinear_as_given:,} were curved"
    return (
        f"At a false discovery rate of 5%, {counts}. The verdict pools all features, so it can find a broad change "
        "that none shows alone."
    )


def _table(result: WavesResult) -> Listing:
    leading = result.features.iloc[result.trajectories.positions[: min(ROWS_SHOWN, result.trajectories.n_findings)]]
    leading = leading.assign(feature=result.record.about.labels(leading["feature"]))
    claims = {"q_trend": "q, trend", "q_age": "q, any change", "q_nonlinear": "q, nonlinear"}
    claims = {column: heading for column, heading in claims.items() if result.features[column].notna().any()}
    slope = "{slope:+.3g} ({slope_low:+.3g} to {slope_high:+.3g})"
    rows = [
        (str(row["feature"]), slope.format_map(row), *(format_q(row[column]) for column in claims))
        for row in leading.to_dict("records")
    ]
    header = "Feature", f"Slope per {figures.age_unit(result)} (95% interval)", *claims.values()
    return Listing(header, rows, "All are in features.csv.")


def _contrasts(result: WavesResult) -> Listing:
    found = result.contrasts[result.contrasts["q"] <= LEVEL]
    rows = [
        (f"{age:g}", *(f"{((found['age'] == age) & (sign * found['effect'] > 0)).sum():,}" for sign in (1, -1)))
        for age in result.contrasts["age"].unique()
    ]
    youngest = result.samples["age"].iloc[0]
    caption = f"Features that differ from age {youngest:g}, at a false discovery rate of 5%. All are in contrasts.csv."
    return Listing(("Age", "Higher", "Lower"), rows, caption)


def section(result: WavesResult) -> Section:
    parts: list[str | Picture | Listing] = [_opening(result)]
    if result.trajectories.n_findings:
        parts.append(_table(result))
    if len(result.contrasts):
        parts.append(_contrasts(result))
    volcano = (
        "Each feature's slope against its test of trend. Discoveries at a false discovery rate of 5% are coloured."
    )
    parts.append(Picture("volcano", figures.volcano_figure(result), volcano))
    if not result.trajectories.n_findings:
        return Section(
            "Single features", [*parts, "No single feature is a finding for this verdict, so none is shown."]
        )
    values = "Each unit's mean" if result.method.units_averaged else "The values"
    adjusted = ", adjusted to average covariates," if result.record.covariates or result.weakened else ""
    drawn = (
        "each age's mean" if figures.has_few_ages(result) else "a fitted spline and its 95% band for all ages at once"
    )
    caption = f"{values} of the leading findings{adjusted} with {drawn}."
    parts.append(Picture("features", figures.features_figure(result), caption))
    if not figures.has_few_ages(result):
        caption = (
            "Fitted curves of the leading findings, sorted by the direction and age of their fastest change. Smoothing "
            "and sorting draw patterns in noise too, so this is no evidence."
        )
        parts.append(Picture("heatmap", figures.heatmap_figure(result), caption))
    return Section("Single features", parts)
