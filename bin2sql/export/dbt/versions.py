"""The version that an incremental model stores with its rows, and the test of it."""

import json
from collections import Counter
from collections.abc import Mapping
from hashlib import md5

from bin2sql.export.dbt.jinja_text import quoted
from bin2sql.export.dbt.names import DbtFeature, SpecNames
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import Feature, digest_of
from bin2sql.spec.outputs import ID, ONE_HOT, ById, stored_kinds
from bin2sql.spec.plan import scoring_of
from bin2sql.spec.rules import MISSING, UNSEEN, Groups, Intervals
from bin2sql.spec.score_columns import BAND, PROBABILITY, REASONS, SCORE, band_cuts, usual_kinds
from bin2sql.spec.scorecard import Scorecard
from bin2sql.sql.dimension_tables import outputs_digest
from bin2sql.templating import render_dbt


def version_macros(spec: Binning, names: SpecNames, items: Mapping[str, DbtFeature]) -> str:
    """A version changes when some row's output could, and not with notes, counts or the dialect."""
    by_feature = {name: outputs_digest(feature) for name, feature in spec.features.items()}
    card = _card_version(spec.scorecard, list(spec.features)) if spec.scorecard else None
    whole = digest_of(sorted(by_feature.items()), card)
    by_value = _bin_versions(spec) | _total_versions(spec)
    return render_dbt(
        "version.sql.jinja",
        names=names,
        whole=whole,
        features=[(quoted(name), by_feature[name], item) for name, item in items.items()],
        values=json.dumps(by_value),
        # What the macro makes of each of those alone.
        of_one_value=[
            md5(version.encode(), usedforsecurity=False).hexdigest()[: len(whole)]
            for version in dict.fromkeys(by_value.values())
        ],
    )


def _bin_versions(spec: Binning) -> dict[str, str]:
    """The version of each value that the features give."""
    versions = {}
    for kind in stored_kinds(spec.features.values()):
        answers = {
            name: _answers(feature, feature.outputs(kind.name)[0].by_id)
            for name, feature in spec.features.items()
            if feature.has(kind)
        }
        versions[kind.name] = digest_of(kind.name, sorted(answers.items()))
    return versions | {ONE_HOT.name: versions[ID.name]}


def _total_versions(spec: Binning) -> dict[str, str]:
    """The version of each total that the card gives."""
    if not (card := spec.scorecard):
        return {}
    scoring = scoring_of(spec.features.values(), card, usual_kinds(card))
    points = {name: table.by_id for name, table in card.features.items()}
    terms = [
        _answers(spec.features[name], by_id)
        for name, by_id in points.items()
        if any(by_id.values())
    ]
    score = digest_of(card.base, sorted(terms))
    versions = {SCORE.name: score}
    if card.scaling:
        scaling = [float(number) for number in card.scaling.numbers.values()]
        versions[PROBABILITY.name] = digest_of(score, scaling, card.reverse)
    if card.bands:
        labels = [band.label for band in card.bands.bins]
        versions[BAND.name] = digest_of(score, band_cuts(card), labels)
    if REASONS in scoring.kinds:
        # The order of the reasons breaks ties.
        reasons = [
            (reason.code, reason.baseline, _answers(spec.features[name], by_id))
            for reason in scoring.reasons
            for name, by_id in reason.points.items()
        ]
        versions[REASONS.name] = digest_of(reasons, card.reverse)
    return versions


def _answers(feature: Feature, by_id: ById) -> str:
    """A digest of what each input gets. Ids, and cuts between equal answers, do not count."""
    rule = feature.rule

    def answer(bin_id: int) -> object:
        return by_id[rule.final_id(bin_id)]

    listed = [(value, by_id[bin_id]) for value, bin_id in sorted(rule.listed.items())]
    if isinstance(rule, Intervals):
        steps = [
            (edge, answer(i)) for i, edge in enumerate(rule.edges) if answer(i) != answer(i + 1)
        ]
        rest = [steps, answer(rule.size - 1)]
    elif isinstance(rule, Groups):
        listed = [(value, given) for value, given in listed if given != answer(UNSEEN)]
        rest = [answer(UNSEEN)]
    else:
        return digest_of(feature.bins_digest, sorted(by_id.items()))
    source = getattr(feature.input, "canonical", feature.input)  # an expression, or a column
    return digest_of(
        source, sorted(feature.columns.items()), rule.type, listed, rest, answer(MISSING)
    )


def _card_version(card: Scorecard, order: list[str]) -> str:
    in_order = [(name, card.features[name]) for name in order if name in card.features]
    # The order of the reasons breaks ties.
    reasons = [(name, points.reason, points.usual) for name, points in in_order]
    bands = [band.label for band in card.bands.bins] if card.bands else None
    # Rows that were stored before shared codes added up have other reasons for the same card.
    uses = Counter(code or name for name, code, _ in reasons)
    shared = [code for code, count in uses.items() if count > 1]
    return digest_of(card.digest, reasons, band_cuts(card), bands, *shared, *card.bin_reasons)
