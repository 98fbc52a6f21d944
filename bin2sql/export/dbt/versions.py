"""The version that an incremental model stores with its rows, and the test of it."""

from collections import Counter
from collections.abc import Mapping

from bin2sql.export.dbt.jinja_text import quoted
from bin2sql.export.dbt.names import DbtFeature, SpecNames
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import digest_of
from bin2sql.spec.score_columns import band_cuts
from bin2sql.spec.scorecard import Scorecard
from bin2sql.sql.dimension_tables import outputs_digest
from bin2sql.templating import render_dbt


def version_macros(spec: Binning, names: SpecNames, items: Mapping[str, DbtFeature]) -> str:
    """A version changes when some row's output could, and not with notes, counts or the dialect."""
    by_feature = {name: outputs_digest(feature) for name, feature in spec.features.items()}
    card = spec.scorecard and _card_version(spec.scorecard, list(spec.features))
    return render_dbt(
        "version.sql.jinja",
        names=names,
        whole=digest_of(sorted(by_feature.items()), card),
        features=[(quoted(name), by_feature[name], item) for name, item in items.items()],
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
